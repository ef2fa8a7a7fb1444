#pragma once

// Reductions over a generation, and the best individual so far.

#include "kernels/evolution/fitness_key.hpp"

namespace incerta::inline evolution {

/// The sum of candidates is the fittest, or the first of them in a tie, so that a reduction is an arg max.
struct Candidate {
  FitnessKey key;
  Index individual;

  [[nodiscard]] INCERTA_HOST_DEVICE bool beats(const Candidate& other) const {
    return key >= other.key && (key > other.key || individual < other.individual);
  }
  INCERTA_HOST_DEVICE friend Candidate operator+(Candidate a, Candidate b) { return b.beats(a) ? b : a; }
};

/// The terms of a reduction that finds the individual with the greatest key.
struct ArgMax {
  const FitnessKey* keys;

  INCERTA_HOST_DEVICE Candidate operator()(Index individual) const { return {keys[individual], individual}; }
};

/// The terms of an arg max that puts feasible individuals first, however selection handles constraints.
struct ArgMaxFeasible {
  Individuals rows;
  double sign;

  INCERTA_HOST_DEVICE Candidate operator()(Index individual) const {
    return {KeyEncoder{.sign = sign, .constraints = Constraints::feasible_first, .penalty = 0}(rows, individual),
            individual};
  }
};

struct GenerationStats {
  Candidate fittest;
  double best_fitness;
  double sum;
  Index finite;
  Index feasible;

  INCERTA_HOST_DEVICE friend GenerationStats operator+(const GenerationStats& a, const GenerationStats& b) {
    return {.fittest = a.fittest + b.fittest,
            .best_fitness = b.fittest.beats(a.fittest) ? b.best_fitness : a.best_fitness,
            .sum = a.sum + b.sum,
            .finite = a.finite + b.finite,
            .feasible = a.feasible + b.feasible};
  }
};

struct IndividualStats {
  ArgMaxFeasible arg_max;

  INCERTA_HOST_DEVICE GenerationStats operator()(Index individual) const {
    const Candidate own = arg_max(individual);
    const double fitness = arg_max.rows.fitness(individual);
    const bool finite = std::isfinite(fitness);
    return {.fittest = own,
            .best_fitness = fitness,
            .sum = finite ? fitness : 0,
            .finite = finite ? 1 : 0,
            .feasible = own.key >= least_feasible_key ? 1 : 0};
  }
};

/// The best individual ever evaluated. Its key is 0 until there is one.
struct BestSoFar {
  FitnessKey key;
  double fitness;
  double violation;
  Index generation;
};

struct GenerationSummary {
  BestSoFar best_so_far;
  GenerationStats stats;
  /// The greatest key, and whether half of the individuals have settled at it, as `has_settled` says.
  FitnessKey best_key;
  bool is_settled;
};

struct SummaryJob {
  Individuals rows;
  Index individuals;
  double sign;
  /// The greatest key of the whole search. With 0 the summary gets `stats`, and otherwise `best_key` and `is_settled`.
  FitnessKey record;
  const BestSoFar* best_so_far;
  GenerationSummary* summary;

  template <class Grid>
  INCERTA_HOST_DEVICE void operator()(Grid& grid) const {
    GenerationSummary result{*best_so_far, {}, 0, false};
    if (record == 0) {
      result.stats = grid.sum(individuals, IndividualStats{{rows, sign}});
    } else {
      const FitnessKey best = grid.sum(individuals, ArgMax{rows.keys}).key;
      result.best_key = best;
      const Index settled =
          grid.sum(individuals, [&](Index i) { return Index{has_settled(rows.keys[i], best, record) ? 1 : 0}; });
      result.is_settled = 2 * settled > individuals;
    }
    if (grid.leads()) *summary = result;
  }
};

}  // namespace incerta::inline evolution
