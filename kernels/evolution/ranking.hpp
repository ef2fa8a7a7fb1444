#pragma once

// Who is best: the leader, the elites, the record, and the roulette wheel.

#include <cmath>
#include <cstdint>

#include "kernels/core/backend.hpp"
#include "kernels/core/element.hpp"
#include "kernels/core/fault.hpp"

namespace incerta {

/// Orders individuals as integers do: a better fitness has a greater merit, and NaN has 0, below any number.
struct Merits {
  const double* fitness;
  /// 1 to maximise, -1 to minimise.
  double sign;

  INCERTA_HOST_DEVICE std::uint64_t operator()(Index individual) const {
    constexpr std::uint64_t top = std::uint64_t{1} << 63;
    const double score = sign * fitness[individual];
    const auto bits = bits_as<std::uint64_t>(score);
    const std::uint64_t merit = (bits & top) != 0 ? top - (bits ^ top) : top + bits;
    return std::isnan(score) ? 0 : merit;
  }

  /// Whether a's merit is greater than b's, in fewer steps.
  [[nodiscard]] INCERTA_HOST_DEVICE bool prefers(Index a, Index b) const {
    return (static_cast<int>(!(sign * fitness[a] <= sign * fitness[b])) & static_cast<int>(!std::isnan(fitness[a]))) !=
           0;
  }
};

/// The sum of candidates is the best of them, or the first of the best.
struct Candidate {
  std::uint64_t merit;
  Index individual;

  [[nodiscard]] INCERTA_HOST_DEVICE bool beats(const Candidate& other) const {
    return merit != other.merit ? merit > other.merit : individual < other.individual;
  }
  INCERTA_HOST_DEVICE friend Candidate operator+(Candidate a, Candidate b) { return b.beats(a) ? b : a; }
};

struct Nominate {
  Merits merits;

  INCERTA_HOST_DEVICE Candidate operator()(Index individual) const { return {merits(individual), individual}; }
};

/// Writes the `count` best of `size` individuals to `best`, best first.
void rank_best(Cpu cpu, Merits merits, Index size, Index count, Candidate* best);
void rank_best(Cuda cuda, Merits merits, Index size, Index count, Candidate* best);

/// Per element of the elites: carries it, and its fitness, into the next generation.
template <class Gene>
struct CopyElites {
  const Candidate* elites;
  Index width;
  const Gene* parents;
  const double* parent_fitness;
  Gene* children;
  double* child_fitness;

  INCERTA_HOST_DEVICE void operator()(Index at) const {
    const Index elite = at / width;
    const Index parent = elites[elite].individual;
    children[at] = parents[parent * width + at % width];
    if (at % width == 0) child_fitness[elite] = parent_fitness[parent];
  }
};

/// The best individual ever evaluated. Its merit is 0 until there is one.
struct Record {
  std::uint64_t merit;
  double fitness;
};

/// Per element of a genome: keeps the leader if it beats the record. The new record is written apart from the old,
/// which other elements are still reading.
template <class Gene>
struct UpdateRecord {
  const Candidate* leader;
  Index width;
  const Gene* genomes;
  const double* fitness;
  const Record* before;
  Record* after;
  Gene* best;

  INCERTA_HOST_DEVICE void operator()(Index column) const {
    const bool improved = leader->merit > before->merit;
    if (improved) best[column] = genomes[leader->individual * width + column];
    if (column == 0) *after = improved ? Record{leader->merit, fitness[leader->individual]} : *before;
  }
};

/// Per individual: the width of its slot on the roulette wheel. Slots are integers, so their running sum is exact and
/// a fitness of 0 is never drawn.
struct SizeSlot {
  const double* fitness;
  const Candidate* leader;
  /// The leader's slot: so wide that all slots together just fit in 62 bits.
  double widest;
  Index* slots;
  FaultSink faults;

  INCERTA_HOST_DEVICE void operator()(Index individual) const {
    const double value = fitness[individual];
    const double best = fitness[leader->individual];
    if (value < 0 || value == infinity) faults.report(Fault::bad_roulette_fitness, individual);
    if (best > 0 && best < infinity) {
      slots[individual] = value > 0 ? static_cast<Index>(std::ceil(value / best * widest)) : 0;
    } else {
      slots[individual] = std::isnan(value) && !std::isnan(best) ? 0 : 1;
    }
  }
};

}  // namespace incerta
