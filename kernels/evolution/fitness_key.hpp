#pragma once

// A fitness key is an integer that orders individuals, greatest best, whatever the goal and the constraints. A NaN has
// key 0. Above that come the violations, in the codes that no double uses, and then every fitness.

#include <cmath>
#include <cstdint>

#include "incerta/evolution.hpp"
#include "kernels/core/element.hpp"
#include "kernels/core/indexing.hpp"

namespace incerta::inline evolution {

/// A feasible individual's is the `ordered_bits` of its score.
using FitnessKey = std::uint64_t;
inline constexpr FitnessKey key_of_zero = FitnessKey{1} << 63;
/// The key of a score of -infinity.
inline constexpr FitnessKey least_feasible_key = FitnessKey{1} << 52;

/// The score that a key encodes, or NaN for an individual that is not feasible.
INCERTA_HOST_DEVICE inline double score_of(FitnessKey key) {
  if (key < least_feasible_key) return not_a_number;
  return key < key_of_zero ? -bits_as<double>(key_of_zero - key) : bits_as<double>(key - key_of_zero);
}

/// Whether a key is so near `best` that a search which spans only the two has nothing left to gain: they differ by
/// little more than rounding, or by a small share of what `best` lacks of the `record`. No unit of fitness enters.
INCERTA_HOST_DEVICE inline bool has_settled(FitnessKey key, FitnessKey best, FitnessKey record) {
  constexpr FitnessKey rounding_steps = 64;
  constexpr double least_share_of_gap = 0.1;
  if (key >= best || best - key <= rounding_steps) return true;
  return score_of(best) - score_of(key) < least_share_of_gap * (score_of(record) - score_of(best));
}

/// The crossover rate CR and the weight F that made an individual, in 65,535ths, for self-adaptive differential
/// evolution (jDE, Brest et al. 2006). A weight of 0 means that the individual has none yet.
struct JdeParameters {
  std::uint16_t rate;
  std::uint16_t weight;
};

/// The rows of a generation, whatever their genes.
struct Individuals {
  /// `genomes` is [individuals, words], `objectives` is [individuals, goals], and the other arrays are [individuals].
  std::uint32_t* genomes;
  double* objectives;
  double* violations;
  FitnessKey* keys;
  JdeParameters* jde;
  Index words;
  Index goals;

  [[nodiscard]] INCERTA_HOST_DEVICE double fitness(Index individual) const { return objectives[individual * goals]; }

  /// The rows from this one on.
  [[nodiscard]] Individuals from(Index first) const {
    return {.genomes = genomes + first * words,
            .objectives = objectives + first * goals,
            .violations = violations + first,
            .keys = keys + first,
            .jde = jde + first,
            .words = words,
            .goals = goals};
  }

  /// Leaves an individual as a fitness expects to find it.
  INCERTA_HOST_DEVICE void clear_scores(Index individual) const {
    for (Index goal = 0; goal < goals; ++goal) objectives[individual * goals + goal] = not_a_number;
    violations[individual] = 0;
  }
};

/// Turns an individual's first objective and its violation into a fitness key.
struct KeyEncoder {
  /// 1 to maximise, -1 to minimise.
  double sign;
  Constraints constraints;
  double penalty;

  INCERTA_HOST_DEVICE FitnessKey operator()(const Individuals& rows, Index individual) const {
    const double violation = rows.violations[individual];
    double score = sign * rows.fitness(individual);
    bool unknown = std::isnan(score) || std::isnan(violation);
    for (Index goal = 1; goal < rows.goals; ++goal)
      unknown = unknown || std::isnan(rows.objectives[individual * rows.goals + goal]);
    if (violation > 0 && !unknown) {
      if (constraints == Constraints::feasible_first)
        return least_feasible_key - 1 - (bits_as<FitnessKey>(violation) >> 11);
      score = constraints == Constraints::zero ? 0 : score - penalty * violation;
    }
    return unknown || std::isnan(score) ? 0 : ordered_bits(score);
  }
};

/// Individual i lives on island i % count, so the best few of every island together are a run of rows.
struct Islands {
  std::uint32_t individuals;
  std::uint32_t count;

  [[nodiscard]] INCERTA_HOST_DEVICE std::uint32_t of(Index individual) const {
    return count == 1 ? 0 : static_cast<std::uint32_t>(individual) % count;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE std::uint32_t size(std::uint32_t island) const {
    return count == 1 ? individuals : (individuals - island + count - 1) / count;
  }
  /// The individuals of all earlier islands.
  [[nodiscard]] INCERTA_HOST_DEVICE Index before(std::uint32_t island) const {
    return Index{island} * (individuals / count) + smaller(island, individuals % count);
  }
  [[nodiscard]] INCERTA_HOST_DEVICE std::uint32_t member(std::uint32_t island, Index place) const {
    return static_cast<std::uint32_t>(place) * count + island;
  }
};

}  // namespace incerta::inline evolution
