#pragma once

// Reductions over a generation, and the best individual so far.

#include "kernels/evolution/fitness_key.hpp"

namespace incerta::inline evolution {

/// The sum of candidates is the fittest, or the first of them in a tie, so that a reduction is an arg max.
struct Candidate {
  FitnessKey key;
  Index individual;

  [[nodiscard]] INCERTA_HOST_DEVICE bool beats(const Candidate& other) const {
    return key != other.key ? key > other.key : individual < other.individual;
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

/// Per word of a genome: keeps the generation's fittest if it beats the best so far. `after` is apart from `before`,
/// which other words are still reading.
struct UpdateBestSoFar {
  const Candidate* fittest;
  Individuals rows;
  Index generation;
  const BestSoFar* before;
  BestSoFar* after;
  std::uint32_t* best;

  INCERTA_HOST_DEVICE void operator()(Index word) const {
    const auto [key, individual] = *fittest;
    const bool improved = key > before->key;
    if (improved) best[word] = rows.genomes[individual * rows.words + word];
    if (word > 0) return;
    *after = improved ? BestSoFar{.key = key,
                                  .fitness = rows.fitness(individual),
                                  .violation = larger(0.0, rows.violations[individual]),
                                  .generation = generation}
                      : *before;
  }
};

}  // namespace incerta::inline evolution
