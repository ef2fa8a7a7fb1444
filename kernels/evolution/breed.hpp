#pragma once

// Selection, crossover and mutation in one step. Each child draws from its own streams, so children can be made in
// any order. It reads two genomes a child and writes one.

#include <cmath>

#include "kernels/core/backend.hpp"
#include "kernels/evolution/genome.hpp"
#include "kernels/evolution/ranking.hpp"

namespace incerta {

struct Mating {
  std::uint32_t first;
  std::uint32_t second;
  /// In one-point crossover, the genes before this one come from the first parent.
  std::uint32_t cut;
};

/// Each run of this many genes mutates from a stream of its own, so that a long genome is shared among threads.
inline constexpr Index mutation_span = 1024;
/// One Philox block decides the uniform crossover of this many genes.
inline constexpr Index mask_genes = 128;

template <class Gene>
struct Breeding {
  GeneBounds<Gene> bounds;
  Index size;
  const Gene* parents;
  Gene* children;
  std::uint64_t seed;
  std::uint32_t generation;

  Merits merits;
  int tournament_size;
  /// The running sum of the roulette slots; null for tournaments.
  const Index* wheel;
  Crossover crossover;
  double crossover_rate;
  /// 1 / log(1 - mutation rate), from -infinity at a rate of 0 to 0 at a rate of 1.
  double gap_scale;
  double mutation_scale;

  [[nodiscard]] INCERTA_HOST_DEVICE Index spans() const { return ceil_div(bounds.genes, mutation_span); }
  [[nodiscard]] INCERTA_HOST_DEVICE PhiloxBlock counter(Index child, std::uint32_t purpose, Index block = 0) const {
    return {static_cast<std::uint32_t>(block), static_cast<std::uint32_t>(child), generation, purpose};
  }
  INCERTA_HOST_DEVICE static std::uint32_t mutation_of(Index span) {
    return mutation | static_cast<std::uint32_t>(span) << 8;
  }

  /// `next()` gives 32 random bits.
  template <class Next>
  INCERTA_HOST_DEVICE std::uint32_t select(const Next& next) const {
    const auto count = static_cast<std::uint32_t>(size);
    if (wheel != nullptr) {
      const Word low = next();
      const auto spin = static_cast<__uint128_t>(Word{next()} << 32 | low);
      const auto ball = static_cast<Index>(spin * static_cast<Word>(wheel[size - 1]) >> 64);
      return static_cast<std::uint32_t>(first_failing(size, [&](Index i) { return wheel[i] <= ball; }));
    }
    std::uint32_t winner = to_below(next(), count);
    for (int round = 1; round < tournament_size; ++round) {
      const std::uint32_t rival = to_below(next(), count);
      // A branch here would be a coin toss.
      winner ^= (winner ^ rival) & (0U - static_cast<std::uint32_t>(merits.prefers(rival, winner)));
    }
    return winner;
  }

  template <class Next>
  INCERTA_HOST_DEVICE Mating mate(const Next& next) const {
    Mating pair{};
    pair.first = select(next);
    pair.second = crossover_rate == 1 || to_uniform(next()) < crossover_rate ? select(next) : pair.first;
    if (crossover == Crossover::one_point)
      pair.cut = 1 + to_below(next(), static_cast<std::uint32_t>(bounds.genes - 1));
    return pair;
  }

  /// The most Philox blocks that `mate` uses.
  [[nodiscard]] Index mating_blocks() const {
    const int for_parents = 2 * (wheel != nullptr ? 2 : tournament_size);
    return ceil_div(for_parents + (crossover_rate < 1 ? 1 : 0) + (crossover == Crossover::one_point ? 1 : 0), 4);
  }

  /// The genes passed over before the next mutation, from the logarithm of a uniform number. Jumping by these
  /// geometric gaps makes the cost follow the mutations and not the genes.
  [[nodiscard]] INCERTA_HOST_DEVICE Index gap(double log_uniform) const {
    return static_cast<Index>(smaller(log_uniform * gap_scale, double{mutation_span}));
  }

  /// `normal` is ignored for bits.
  INCERTA_HOST_DEVICE void mutate(Index child, Index gene, float normal) const {
    Gene* genome = children + child * bounds.width();
    if constexpr (is_bits<Gene>) {
      genome[gene >> 6] ^= Word{1} << (gene & 63);
    } else {
      genome[gene] = bounds.clamped(genome[gene] + normal * mutation_scale * bounds.range(gene), gene);
    }
  }
};

/// Of a block's 128 mask bits, the first or second 64. A set bit takes the first parent's gene.
INCERTA_HOST_DEVICE inline Word mask_half(const PhiloxBlock& block, bool second) {
  return second ? Word{block.w} << 32 | block.z : Word{block.y} << 32 | block.x;
}

/// Makes the given children. The CPU does so on the calling thread, since its callers run batches side by side.
template <class Gene>
void breed(Cpu cpu, const Breeding<Gene>& breeding, Range children);
template <class Gene>
void breed(Cuda cuda, const Breeding<Gene>& breeding, Range children);

}  // namespace incerta
