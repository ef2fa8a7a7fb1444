#pragma once

// A merit orders individuals as integers do, whatever the goal and the constraints. A NaN has 0. Above that come the
// violations, in the codes that no double uses, and then every fitness.

#include <cmath>
#include <cstdint>

#include "incerta/evolution.hpp"
#include "kernels/core/element.hpp"
#include "kernels/core/indexing.hpp"

namespace incerta::inline evolution {

using Merit = std::uint64_t;
inline constexpr Merit merit_of_zero = Merit{1} << 63;
/// That of -infinity.
inline constexpr Merit least_feasible_merit = Merit{1} << 52;

INCERTA_HOST_DEVICE inline Merit merit_of(double score) {
  const auto bits = bits_as<Merit>(score);
  return (bits & merit_of_zero) != 0 ? merit_of_zero - (bits ^ merit_of_zero) : merit_of_zero + bits;
}

/// NaN for an individual that is not feasible.
INCERTA_HOST_DEVICE inline double score_of(Merit merit) {
  if (merit < least_feasible_merit) return not_a_number;
  return merit < merit_of_zero ? -bits_as<double>(merit_of_zero - merit) : bits_as<double>(merit - merit_of_zero);
}

/// The settings of differential evolution that made an individual, in 65,535ths. A weight of 0 means that it has none.
struct Habit {
  std::uint16_t rate;
  std::uint16_t weight;
};

/// The rows of a generation, whatever their genes.
struct Individuals {
  /// [individuals, words], [individuals, goals] and then [individuals] each.
  std::uint32_t* genomes;
  double* objectives;
  double* violations;
  Merit* merits;
  Habit* habits;
  Index words;
  Index goals;

  [[nodiscard]] INCERTA_HOST_DEVICE double fitness(Index individual) const { return objectives[individual * goals]; }
};

/// Judges by the first objective.
struct Judge {
  /// 1 to maximise, -1 to minimise.
  double sign;
  Constraints constraints;
  double penalty;

  INCERTA_HOST_DEVICE Merit operator()(const Individuals& rows, Index individual) const {
    const double violation = rows.violations[individual];
    double score = sign * rows.fitness(individual);
    bool unknown = std::isnan(score) || std::isnan(violation);
    for (Index goal = 1; goal < rows.goals; ++goal)
      unknown = unknown || std::isnan(rows.objectives[individual * rows.goals + goal]);
    if (violation > 0 && !unknown) {
      if (constraints == Constraints::feasible_first)
        return least_feasible_merit - 1 - (bits_as<Merit>(violation) >> 11);
      score = constraints == Constraints::zero ? 0 : score - penalty * violation;
    }
    return unknown || std::isnan(score) ? 0 : merit_of(score);
  }
};

/// Per individual from `first`.
struct Appraise {
  Judge judge;
  Individuals rows;
  Index first;

  INCERTA_HOST_DEVICE void operator()(Index i) const { rows.merits[first + i] = judge(rows, first + i); }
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
