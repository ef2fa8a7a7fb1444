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
  /// 1 / log(1 - mutation rate), or 0 at a rate of 1.
  double gap_scale;
  /// The probability that a whole span goes without a mutation.
  double untouched;
  double mutation_scale;

  [[nodiscard]] INCERTA_HOST_DEVICE Index spans() const { return ceil_div(bounds.genes, mutation_span); }
  [[nodiscard]] INCERTA_HOST_DEVICE PhiloxBlock counter(Index child, std::uint32_t purpose, Index block = 0) const {
    return {static_cast<std::uint32_t>(block), static_cast<std::uint32_t>(child), generation, purpose};
  }
  [[nodiscard]] INCERTA_HOST_DEVICE RandomStream stream(Index child, std::uint32_t purpose) const {
    return {seed, static_cast<std::uint32_t>(child), generation, purpose};
  }
  INCERTA_HOST_DEVICE static std::uint32_t mutation_of(Index span) {
    return mutation | static_cast<std::uint32_t>(span) << 8;
  }

  INCERTA_HOST_DEVICE std::uint32_t select(RandomStream& random) const {
    const auto count = static_cast<std::uint32_t>(size);
    if (wheel != nullptr) {
      const auto ball =
          static_cast<Index>(static_cast<__uint128_t>(random.bits64()) * static_cast<Word>(wheel[size - 1]) >> 64);
      return static_cast<std::uint32_t>(first_failing(size, [&](Index i) { return wheel[i] <= ball; }));
    }
    std::uint32_t winner = random.below(count);
    std::uint64_t best = merits(winner);
    for (int round = 1; round < tournament_size; ++round) {
      const std::uint32_t rival = random.below(count);
      const std::uint64_t merit = merits(rival);
      winner ^= (winner ^ rival) & (0U - static_cast<std::uint32_t>(merit > best));  // A branch here is a coin toss.
      best = larger(best, merit);
    }
    return winner;
  }

  INCERTA_HOST_DEVICE Mating mate(RandomStream& random) const {
    Mating pair{};
    pair.first = select(random);
    pair.second = crossover_rate == 1 || random.uniform() < crossover_rate ? select(random) : pair.first;
    if (crossover == Crossover::one_point) pair.cut = 1 + random.below(static_cast<std::uint32_t>(bounds.genes - 1));
    return pair;
  }

  /// Jumps from one mutation to the next by geometric gaps, so the cost follows the mutations and not the genes.
  INCERTA_HOST_DEVICE void mutate(Gene* genome, Index span, RandomStream& random) const {
    const Range genes = piece_of(bounds.genes, mutation_span, span);
    for (Index gene = genes.first;; ++gene) {
      const double unit = random.uniform();
      if (unit <= untouched) return;
      const double gap = std::log(unit) * gap_scale;
      if (gap >= static_cast<double>(genes.end() - gene)) return;
      gene += static_cast<Index>(gap);
      if constexpr (is_bits<Gene>) {
        genome[gene >> 6] ^= Word{1} << (gene & 63);
      } else {
        genome[gene] = bounds.clamped(genome[gene] + random.normal() * mutation_scale * bounds.range(gene), gene);
      }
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
