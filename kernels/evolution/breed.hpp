#pragma once

// Selection, crossover and mutation in one step. Each child draws from its own streams, so children can be made in
// any order. Breeding reads two genomes a child, or four a trial, and writes one.

#include <cmath>

#include "kernels/core/backend.hpp"
#include "kernels/evolution/mating.hpp"

namespace incerta::inline evolution {

/// Each run of this many genes mutates from a stream of its own, so that a long genome is shared among threads.
inline constexpr Index mutation_span = 1024;
/// One Philox block decides the uniform crossover of this many genes.
inline constexpr Index mask_genes = 128;

/// All of a generation's variation that does not depend on the type of a gene.
struct Variation : ParentSelector {
  GeneBounds bounds;
  Mutation mutation_kind;
  /// 1 / log(1 - mutation rate), from -infinity at a rate of 0 to 0 at a rate of 1.
  double gap_scale;
  float mutation_scale;
  /// 1 / (index + 1) of SBX, and of polynomial mutation.
  float spread_power;
  float step_power;

  /// Whether a child's genes are computed, from 32 random bits each, instead of being copied.
  [[nodiscard]] INCERTA_HOST_DEVICE bool is_arithmetic() const { return differential || crossover == Crossover::sbx; }
  [[nodiscard]] INCERTA_HOST_DEVICE Index spans() const { return ceil_div(bounds.genes, mutation_span); }
  INCERTA_HOST_DEVICE static std::uint32_t mutation_of(Index span) {
    return mutation_stream | static_cast<std::uint32_t>(span) << 8;
  }

  /// The genes passed over before the next mutation, from the logarithm of a uniform number. Jumping by these
  /// geometric gaps makes the cost follow the mutations and not the genes.
  [[nodiscard]] INCERTA_HOST_DEVICE Index gap(double log_uniform, double most = mutation_span) const {
    return static_cast<Index>(smaller(log_uniform * gap_scale, most));
  }

  /// How far simulated binary crossover (SBX, Deb and Agrawal 1995) takes a gene from the first parent's toward the
  /// second's. The lowest bits say whether it crosses at all, which parent it lies near, and whether it lies outside
  /// them. The top 24 say how far.
  [[nodiscard]] INCERTA_HOST_DEVICE float sbx_share(std::uint32_t bits) const {
    const float log_spread = std::log(static_cast<float>(bits >> 8 | 1) * 0x1p-24F) * spread_power;
    const float half = std::exp((bits & 4) != 0 ? -log_spread : log_spread) / 2;
    return (bits & 1) != 0 ? 0 : 0.5F + ((bits & 2) != 0 ? half : -half);
  }

  [[nodiscard]] INCERTA_HOST_DEVICE double crossed(double first, double second, float share, Index gene) const {
    if (bounds.kind(gene) == GeneKind::category) return share > 0.5F ? second : first;
    return bounds.moved(first, share * (bounds.on_scale(second, gene) - bounds.on_scale(first, gene)), gene);
  }

  /// A step past a bound goes halfway there instead, so that the population does not pile up on it.
  template <class Real>
  INCERTA_HOST_DEVICE static Real step_within(Real from, Real step, Real lower, Real upper) {
    return from + step < lower ? (lower - from) / 2 : from + step > upper ? (upper - from) / 2 : step;
  }

  /// A gene of differential evolution's mutant, first + weight * (second - third).
  [[nodiscard]] INCERTA_HOST_DEVICE double de_mutant(double first, double second, double third, float weight,
                                                     Index gene) const {
    if (bounds.kind(gene) == GeneKind::category) return second != third ? second : first;
    const auto scaled = [&](double value) { return bounds.on_scale(value, gene); };
    const double step = weight * (scaled(second) - scaled(third));
    return bounds.moved(first, step_within(scaled(first), step, scaled(bounds.lower[gene]), scaled(bounds.upper[gene])),
                        gene);
  }

  /// A mutation's step, as a share of the gene's range.
  [[nodiscard]] INCERTA_HOST_DEVICE float step_from(const PhiloxBlock& bits) const {
    if (mutation_kind == Mutation::gaussian) return mutation_scale * to_normal(bits.x, bits.y);
    const float size = 1 - std::pow(static_cast<float>(to_uniform(bits.x)), step_power);
    return bits.y >> 31 != 0 ? size : -size;
  }

  /// A gene after its mutation. A whole number always changes if it can.
  [[nodiscard]] INCERTA_HOST_DEVICE double mutated(double value, float step, std::uint32_t bits, Index gene) const {
    if (bounds.kind(gene) == GeneKind::category) return bounds.other_category(value, bits, gene);
    const double moved = bounds.moved(value, step * bounds.range(gene), gene);
    if (moved != value || !bounds.is_whole(gene)) return moved;
    return bounds.moved(value, value == bounds.lower[gene] || (step > 0 && value < bounds.upper[gene]) ? 1 : -1, gene);
  }
};

template <class Gene>
struct Breeding : Variation {
  const Gene* parents;
  Gene* children;

  [[nodiscard]] INCERTA_HOST_DEVICE const Gene* parent(Index individual) const {
    return parents + individual * bounds.width;
  }

  /// A gene of an arithmetic child. `share` is `sbx_share(bits)`, and is ignored in a trial.
  [[nodiscard]] Gene combined(const Mating& pair, Index child, Index gene, std::uint32_t bits, float share) const {
    const auto of = [&](Index individual) { return static_cast<double>(parent(individual)[gene]); };
    if (!differential) return static_cast<Gene>(crossed(of(pair.first), of(pair.second), share, gene));
    if (bits > pair.threshold && gene != pair.cut) return parent(child)[gene];
    return static_cast<Gene>(de_mutant(of(pair.first), of(pair.second), of(pair.third), pair.weight, gene));
  }

  /// Mutates one gene of a child. A bit is flipped, and ignores `step` and `bits`.
  INCERTA_HOST_DEVICE void mutate(Index child, Index gene, float step, std::uint32_t bits) const {
    Gene* genome = children + child * bounds.width;
    if constexpr (is_bits<Gene>) {
      genome[gene >> 6] ^= Word{1} << (gene & 63);
    } else {
      genome[gene] = static_cast<Gene>(mutated(genome[gene], step, bits, gene));
    }
  }
};

/// The first or second 64 of a block's 128 mask bits. A set bit takes the first parent's gene.
INCERTA_HOST_DEVICE inline Word mask_half(const PhiloxBlock& block, bool second) {
  return second ? Word{block.w} << 32 | block.z : Word{block.y} << 32 | block.x;
}

/// The mask of one- or two-point crossover for the 64 genes from `gene`. A set bit takes the first parent's gene.
INCERTA_HOST_DEVICE inline Word cut_mask(const Mating& pair, Index gene) {
  return low_bits(pair.cut - gene) | ~low_bits(pair.end - gene);
}

/// Makes the given children, and clears their scores. The CPU does so on the calling thread, since its callers run
/// batches side by side.
template <class Gene>
void breed(Cpu cpu, const Breeding<Gene>& breeding, Range children);
template <class Gene>
void breed(Cuda cuda, const Breeding<Gene>& breeding, Range children);

}  // namespace incerta::inline evolution
