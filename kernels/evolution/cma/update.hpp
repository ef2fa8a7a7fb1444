#pragma once

// Adapts the mean, step size and covariance of CMA-ES to the order of its samples.

#include <cfloat>
#include <cmath>

#include "kernels/core/functions.hpp"
#include "kernels/evolution/cma/distribution.hpp"

namespace incerta::inline evolution {

/// The weight of the sample at this place among `count`, from the best at 0, before it is scaled.
INCERTA_HOST_DEVICE inline double unscaled_weight(int place, int count) {
  return std::log((count + 1) / (2.0 * (place + 1)));
}

/// The constants of a run, with Hansen's symbols.
struct CmaRates {
  /// A step's samples are ranked in `groups` of `group_size` or one more. The extra one's weight is 0.
  int groups;
  int group_size;
  /// What a positive and a negative `unscaled_weight` are multiplied by.
  double positive_scale;
  double negative_scale;
  double weight_sum;
  double mu_effective;
  double c_sigma;
  double d_sigma;
  double c_c;
  double c_1;
  double c_mu;
  /// U takes up the change after this many updates, which together cannot make it indefinite.
  int updates_per_factor;
  /// The `settled` and `stalled` updates that end a run.
  int most_settled;
  int most_stalled;
  /// The least standard deviation of a whole number, which keeps it moving (Marty et al. 2024).
  double least_whole_deviation;
};

/// Learns from `rows`, which have their keys. Teams each sum some groups into `partial_sums`, those are added to the
/// distribution's, and one team then calls `finish`.
struct CmaUpdate : CmaBatch {
  CmaRates rates;
  /// False while an update's samples go on into the next generation.
  bool is_complete;
  /// The greatest key of the whole search.
  FitnessKey record;

  /// The doubles that a team works in. Its partial sums come first.
  [[nodiscard]] INCERTA_HOST_DEVICE Index team_memory() const {
    return distribution.sums_size() + cma_tile_rows * (distribution.pitch() + 1) + 2 * cma_group_rows;
  }

  /// Sums the groups from `first`, `step` apart: the weighted z, and c_mu times the weighted z' z.
  template <class Team>
  INCERTA_HOST_DEVICE void sum_groups(Team team, int first, int step, double* memory) const {
    double* by_place = memory + distribution.sums_size();
    double* weights = by_place + cma_group_rows;
    team.each(rates.group_size, [&](int place) { by_place[place] = weight_at(place); });
    team.each(static_cast<int>(distribution.sums_size()), [=](int i) { memory[i] = 0; });
    team.sync();
    for (int index = first; index < rates.groups; index += step) {
      const Range own = group(index);
      team.each(static_cast<int>(own.count), [&](int i) {
        const int rank = rank_of(own, i);
        const int extra = own.count > rates.group_size ? rates.group_size / 2 : cma_group_rows;
        weights[i] = rank == extra ? 0 : by_place[rank > extra ? rank - 1 : rank];
      });
      for (Index tile = 0; tile < ceil_div(own.count, cma_tile_rows); ++tile) {
        const Range piece = piece_of(own.count, cma_tile_rows, tile);
        sum_tile(team, {own.first + piece.first, piece.count}, weights + piece.first, memory, weights + cma_group_rows);
      }
    }
  }

  template <class Team>
  INCERTA_HOST_DEVICE void finish(Team team, double* memory) const {
    const Candidate best = team.fittest(rows, individuals.keys);
    if (bounds.kinds != nullptr) keep_categories(team, best.individual);
    if (!is_complete) return;
    const CmaStatus before = *status;
    if (before.has_ended != 0) return;
    move_mean(team, memory);
    const double step_change = update_paths(team, before.updates);
    if ((before.updates + 1) % rates.updates_per_factor == 0) update_factor(team, memory);
    const bool can_move = rescale(team, step_change, memory);
    const Range first = group(0);
    const FitnessKey* keys = individuals.keys + first.first;
    const auto count = static_cast<int>(first.count);
    const bool is_constrained =
        team.sum(count, [&](int i) { return individuals.violations[first.first + i] > 0 ? 1 : 0; }) > 0;
    team.each(count, [&](int i) {
      if (rank_of(first, i) != count / 2) return;
      *status = next_status(before, best.key, keys[i], can_move);
      status->constrained += is_constrained ? 1 : 0;
    });
  }

 private:
  [[nodiscard]] INCERTA_HOST_DEVICE Range group(int index) const {
    const Index first = rows.count * index / rates.groups;
    return {rows.first + first, rows.count * (index + 1) / rates.groups - first};
  }

  // An earlier sample wins a tie. No key is the greatest integer.
  [[nodiscard]] INCERTA_HOST_DEVICE int rank_of(Range own, int i) const {
    const FitnessKey* keys = individuals.keys + own.first;
    const FitnessKey key = keys[i];
    Index rank = 0;
    for (Index other = 0; other < own.count; ++other) rank += keys[other] + (other < i ? 1 : 0) > key ? 1 : 0;
    return static_cast<int>(rank);
  }

  [[nodiscard]] INCERTA_HOST_DEVICE double weight_at(int place) const {
    const double unscaled = unscaled_weight(place, rates.group_size);
    return unscaled * (unscaled > 0 ? rates.positive_scale : rates.negative_scale);
  }

  template <class Team>
  INCERTA_HOST_DEVICE void sum_tile(Team team, Range tile, const double* weights, double* sums, double* memory) const {
    const auto count = static_cast<int>(tile.count);
    const int n = distribution.genes;
    const int pitch = distribution.pitch();
    double* shares = memory;
    double* z = memory + cma_tile_rows;
    double* change = sums + pitch;
    draw_normals(team, tile, z);
    // A poor sample counts as if it had the usual length, so that it cannot take away a whole direction.
    team.each_squared_length(count, n, pitch, z, [=, c_mu = rates.c_mu](int i, double squares) {
      shares[i] = c_mu * weights[i] * (weights[i] < 0 ? n / (squares + 1e-300) : 1);
    });
    team.sync();
    team.add_product(
        1, count, [=](int /*i*/, int k) { return larger(weights[k], 0.0); }, z, 0, pitch, sums);
    if (distribution.is_diagonal) {
      team.sync();
      team.each(count * pitch, [=](int i) { z[i] *= z[i]; });
      team.sync();
      team.add_product(
          1, count, [=](int /*i*/, int k) { return shares[k]; }, z, 0, pitch, change);
    } else {
      // Only the upper triangle is ever read. Threads of a block would idle in a narrow band of it.
      const int band = team.size() > 1 ? n : CmaDistribution::widest_vector;
      for (int first = 0; first < n; first += band) {
        team.add_product(
            smaller(band, n - first), count, [=](int i, int k) { return shares[k] * z[k * pitch + first + i]; }, z,
            first, pitch, change + first * pitch);
      }
    }
    team.sync();
  }

  template <class Team>
  INCERTA_HOST_DEVICE void keep_categories(Team team, Index best) const {
    genomes.visit([&](const auto* genes) {
      team.each(distribution.genes, [&](int gene) {
        if (bounds.kind(gene) == GeneKind::category)
          distribution.mean()[gene] = static_cast<double>(genes[best * bounds.genes + gene]);
      });
    });
    team.sync();
  }

  template <class Team>
  INCERTA_HOST_DEVICE void move_mean(Team team, double* y) const {
    const CmaDistribution& own = distribution;
    const double* z = own.sums();
    team.each(own.pitch(), [=](int j) { y[j] = own.is_diagonal ? z[j] * own.factor()[j] : 0; });
    team.sync();
    if (!own.is_diagonal)
      team.add_product(
          1, own.genes, [=](int /*i*/, int k) { return z[k]; }, own.factor(), 0, own.pitch(), y);
    team.sync();
    team.each(own.genes, [&](int gene) {
      if (bounds.kind(gene) != GeneKind::category) own.mean()[gene] += own.spans()[gene] * y[gene];
    });
  }

  // Adds the rank-one update to the change, and returns the factor for the step size.
  template <class Team>
  [[nodiscard]] INCERTA_HOST_DEVICE double update_paths(Team team, Index updates) const {
    const int n = distribution.genes;
    const int pitch = distribution.pitch();
    double* z = distribution.sums();
    double* step_path = distribution.step_path();
    double* path = distribution.shape_path();
    double* change = distribution.change();
    const CmaRates c = rates;
    const double step_gain = std::sqrt(c.c_sigma * (2 - c.c_sigma) * c.mu_effective);
    const double squares = team.sum(n, [=](int i) {
      step_path[i] = (1 - c.c_sigma) * step_path[i] + step_gain * z[i];
      return step_path[i] * step_path[i];
    });
    // A path starts at 0, and so takes a while to reach its usual squared length.
    const auto filled = [&](double rate) { return 1 - std::pow(1 - rate, 2.0 * static_cast<double>(updates + 1)); };
    const double step_filled = filled(c.c_sigma);
    const bool is_step_growing = squares > step_filled * n * (2 + 4.0 / (n + 1));
    const double gain = is_step_growing ? 0 : std::sqrt(c.c_c * (2 - c.c_c) * c.mu_effective);
    team.each(pitch, [=](int i) {
      path[i] = i < n ? (1 - c.c_c) * path[i] + gain * z[i] : 0;
      z[i] = 0;
    });
    team.sync();
    const double decay = c.c_1 * filled(c.c_c) + c.c_mu * c.weight_sum;
    if (distribution.is_diagonal) {
      team.each(n, [=](int i) { change[i] += c.c_1 * path[i] * path[i] - decay; });
    } else {
      team.each_cell(n, pitch,
                     [=](int i, int j) { change[i * pitch + j] += c.c_1 * path[i] * path[j] - (i == j ? decay : 0); });
    }
    team.sync();
    const double usual_length = std::sqrt(static_cast<double>(n)) * (1 - 1 / (4.0 * n) + 1 / (21.0 * n * n));
    return std::exp(smaller(1.0, c.c_sigma / c.d_sigma * (std::sqrt(squares) / usual_length - std::sqrt(step_filled))));
  }

  // U becomes R U, where R' R = I + change. The shape's path rides along as the last column of Cholesky's method, which
  // so solves for its value in the new z.
  template <class Team>
  INCERTA_HOST_DEVICE void update_factor(Team team, double* product) const {
    const int n = distribution.genes;
    const int pitch = distribution.pitch();
    double* r = distribution.change();
    double* factor = distribution.factor();
    double* path = distribution.shape_path();
    if (distribution.is_diagonal) {
      return team.each(n, [=](int i) {
        const double root = inline_exp(r[i] / 2);
        factor[i] *= root;
        path[i] /= root;
        r[i] = 0;
      });
    }
    team.each(n, [=](int i) { r[i * pitch + n] = path[i]; });
    team.sync();
    for (int k = 0; k < n; ++k) {
      double* row = r + k * pitch;
      team.add_product(
          1, k, [=](int /*i*/, int above) { return -r[above * pitch + k]; }, r, k, pitch, row);
      team.sync();
      constexpr double least_pivot = 0.01;
      const double root = std::sqrt(larger(1 + row[k], least_pivot));
      team.sync();
      team.each(pitch, [=, inverse = 1 / root](int j) { row[j] = j < k ? 0 : j == k ? root : row[j] * inverse; });
      team.sync();
    }
    team.each(n, [=](int i) { path[i] = r[i * pitch + n]; });
    team.each(n * pitch, [=](int i) { product[i] = 0; });
    team.sync();
    for (int first = 0; first < n; first += cma_tile_rows) {
      const double* corner = r + first * (pitch + 1);
      team.add_product(
          smaller(cma_tile_rows, n - first), n - first, [=](int i, int k) { return corner[i * pitch + k]; },
          factor + first * pitch, first, pitch, product + first * pitch);
    }
    team.sync();
    team.each(n * pitch, [=](int i) {
      factor[i] = product[i];
      r[i] = 0;
    });
  }

  // Applies the step size to U, within limits for each gene, and says whether any gene can still move. A mean that
  // keeps pressing on a bound may pass it by a few standard deviations, so that nearly all samples lie on it. To allow
  // that at once would let a mean that only drifted there learn the shape of the boundary.
  template <class Team>
  [[nodiscard]] INCERTA_HOST_DEVICE bool rescale(Team team, double step_change, double* scales) const {
    constexpr double resolution = 1e-24;
    constexpr double widest_span = 1e120;  // The square of a deviation must not underflow.
    constexpr double greatest_deviation = 0.1;
    constexpr double widest_margin = 3;
    constexpr double margin_step = 0.05;
    constexpr double margin_decay = 0.8;
    const CmaDistribution& own = distribution;
    const int pitch = own.pitch();
    double* factor = own.factor();
    team.sync();
    team.each(pitch, [=](int j) { scales[j] = 0; });
    for (int i = 0; i < own.matrix_rows(); ++i)
      team.each(pitch, [=](int j) { scales[j] += factor[i * pitch + j] * factor[i * pitch + j]; });
    const int moving = team.sum(own.genes, [&](int gene) {
      const double span = own.spans()[gene];
      const double before = std::sqrt(scales[gene]);
      const double least_deviation = resolution / smaller(larger(span, 1.0), widest_span);
      const double least = bounds.is_whole(gene) ? rates.least_whole_deviation / span : least_deviation;
      const double after = larger(least, smaller(before * step_change, greatest_deviation));
      scales[gene] = after / before;
      const double lower = bounds.on_scale(bounds.lower[gene], gene);
      const double upper = bounds.on_scale(bounds.upper[gene], gene);
      double& mean = own.mean()[gene];
      double& margin = own.margins()[gene];
      margin = mean < lower || mean > upper ? smaller(margin + margin_step, widest_margin) : margin * margin_decay;
      const double reach = margin * after * span;
      mean = smaller(larger(mean, larger(lower - reach, -DBL_MAX)), smaller(upper + reach, DBL_MAX));
      return after > least_deviation ? 1 : 0;
    });
    team.sync();
    team.each_cell(own.matrix_rows(), pitch, [=](int i, int j) { factor[i * pitch + j] *= scales[j]; });
    return moving > 0;
  }

  [[nodiscard]] INCERTA_HOST_DEVICE CmaStatus next_status(CmaStatus now, FitnessKey best, FitnessKey median,
                                                          bool can_move) const {
    const bool is_level = has_settled(now.best_when_moving, best, record) && has_settled(median, best, record);
    now.settled = is_level ? now.settled + 1 : 0;
    now.best_when_moving = is_level ? now.best_when_moving : larger(now.best, best);
    now.stalled = best > now.best || median > now.best_median ? 0 : now.stalled + 1;
    now.best = larger(now.best, best);
    now.spread = score_of(best) - score_of(median);
    now.best_median = larger(now.best_median, median);
    ++now.updates;
    now.has_ended = !can_move || now.settled >= rates.most_settled || now.stalled >= rates.most_stalled ? 1 : 0;
    return now;
  }
};

/// A GPU takes one launch.
void run_cma(Cpu cpu, const CmaUpdate& job);
void run_cma(Cuda cuda, const CmaUpdate& job);

}  // namespace incerta::inline evolution
