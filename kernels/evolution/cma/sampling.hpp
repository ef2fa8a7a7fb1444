#pragma once

// Starts a run of CMA-ES, and draws its samples.

#include <cmath>

#include "kernels/evolution/cma/distribution.hpp"

namespace incerta::inline evolution {

/// Where a run starts. Checkpoints store the enumerators' values.
enum class CmaOrigin : Index {
  /// At the best of a generation, and as widely as that is spread.
  population,
  anywhere,
  /// At the best individual so far, which is then the one row of the batch's genomes.
  best,
};

struct CmaStart : CmaBatch {
  CmaOrigin origin;
  /// As a share of the bounds. A population that is less spread than uniform draws would be narrows it.
  double deviation;

  template <class Team>
  INCERTA_HOST_DEVICE void operator()(Team team) const {
    const CmaDistribution& to = distribution;
    team.each(static_cast<int>(to.size()), [=](int i) { to.rows[i] = 0; });
    team.sync();
    const Index best = origin == CmaOrigin::population ? team.fittest(rows, individuals.keys).individual : 0;
    team.each(to.genes, [&](int gene) {
      const double span = bounds.range(gene) + (bounds.is_whole(gene) ? 1 : 0);
      const PhiloxBlock bits = philox(seed, {static_cast<std::uint32_t>(gene), 0, generation, cma_start_stream});
      const double anywhere = bounds.on_scale(bounds.drawn(to_uniform(bits.x), gene), gene);
      const double mean = origin == CmaOrigin::anywhere ? anywhere : scaled_gene(best, gene);
      to.spans()[gene] = span;
      to.mean()[gene] = mean;
      to.factor()[(to.is_diagonal ? 0 : gene * to.pitch()) + gene] =
          deviation * (origin == CmaOrigin::population && span > 0 ? spread(gene, mean, span) : 1);
    });
    if (team.leads()) *status = {};
  }

 private:
  [[nodiscard]] INCERTA_HOST_DEVICE double scaled_gene(Index row, int gene) const {
    double value = 0;
    genomes.visit([&](const auto* genes) { value = static_cast<double>(genes[row * bounds.genes + gene]); });
    return bounds.on_scale(value, gene);
  }

  // A gene's standard deviation over that of a uniform one.
  [[nodiscard]] INCERTA_HOST_DEVICE double spread(int gene, double centre, double span) const {
    constexpr double least_spread = 0.02;
    const Index count = smaller<Index>(rows.count, cma_group_rows);
    double sum = 0;
    double squares = 0;
    for (Index row = 0; row < count; ++row) {
      const double offset = (scaled_gene(row, gene) - centre) / span;
      sum += offset / static_cast<double>(count);
      squares += offset * offset / static_cast<double>(count);
    }
    return std::sqrt(larger(12 * (squares - sum * sum), least_spread * least_spread));
  }
};

/// Writes the genomes of `rows`. One that falls outside the bounds is moved onto them, and learnt from as it was drawn.
struct CmaSampling : CmaBatch {
  [[nodiscard]] INCERTA_HOST_DEVICE Index tiles() const { return ceil_div(rows.count, cma_tile_rows); }
  [[nodiscard]] INCERTA_HOST_DEVICE Index team_memory() const {
    return Index{2} * cma_tile_rows * distribution.pitch();
  }

  template <class Team>
  INCERTA_HOST_DEVICE void operator()(Team team, Index index, double* memory) const {
    const Range piece = piece_of(rows.count, cma_tile_rows, index);
    const Range tile{rows.first + piece.first, piece.count};
    const auto count = static_cast<int>(tile.count);
    const int n = distribution.genes;
    const int pitch = distribution.pitch();
    const double* factor = distribution.factor();
    double* z = memory;
    double* y = memory + cma_tile_rows * pitch;
    draw_normals(team, tile, z);
    if (distribution.is_diagonal) {
      team.each_cell(count, pitch, [=](int i, int j) { y[i * pitch + j] = z[i * pitch + j] * factor[j]; });
    } else {
      team.each(count * pitch, [=](int i) { y[i] = 0; });
      team.sync();
      team.add_product(
          count, n, [=](int i, int k) { return z[i * pitch + k]; }, factor, 0, pitch, y);
    }
    team.sync();
    genomes.visit([&](auto* genes) { write_genes(team, tile, y, genes + tile.first * n); });
    team.each(count, [&](int i) {
      individuals.clear_scores(tile.first + i);
      individuals.jde[tile.first + i] = {};
    });
    team.sync();
  }

 private:
  template <class Team, class Gene>
  INCERTA_HOST_DEVICE void write_genes(Team team, Range tile, const double* y, Gene* to) const {
    const int n = distribution.genes;
    const int pitch = distribution.pitch();
    const double* mean = distribution.mean();
    const double* spans = distribution.spans();
    const GeneBounds limits = bounds;
    const auto point = [=](int i, int gene) { return mean[gene] + spans[gene] * y[i * pitch + gene]; };
    if (limits.kinds == nullptr) {
      return team.each_cell(static_cast<int>(tile.count), n, [=](int i, int gene) {
        to[i * n + gene] = static_cast<Gene>(limits.clamped(point(i, gene), gene));
      });
    }
    team.each_cell(static_cast<int>(tile.count), n, [&](int i, int gene) {
      const GeneKind kind = limits.kind(gene);
      const double value = kind == GeneKind::category   ? category(tile.first + i, gene)
                           : kind == GeneKind::log_real ? std::exp(point(i, gene))
                           : kind == GeneKind::integer  ? std::round(point(i, gene)) + 0.0  // Not -0.
                                                        : point(i, gene);
      to[i * n + gene] = static_cast<Gene>(limits.clamped(value, gene));
    });
  }

  // A category has no order to learn, so its mean is the last step's best, and a sample now and then takes another.
  [[nodiscard]] INCERTA_HOST_DEVICE double category(Index row, int gene) const {
    const PhiloxBlock bits = philox(
        seed, {static_cast<std::uint32_t>(gene), static_cast<std::uint32_t>(row), generation, mutation_step_stream});
    const double own = distribution.mean()[gene];
    return to_below(bits.x, distribution.genes + 2) == 0 ? bounds.other_category(own, bits.y, gene) : own;
  }
};

/// A GPU takes one launch for each.
void run_cma(Cpu cpu, const CmaStart& job);
void run_cma(Cuda cuda, const CmaStart& job);
void run_cma(Cpu cpu, const CmaSampling& job);
void run_cma(Cuda cuda, const CmaSampling& job);

}  // namespace incerta::inline evolution
