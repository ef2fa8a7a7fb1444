#pragma once

// Who is best: of a generation, and of all so far.

#include "kernels/evolution/merit.hpp"

namespace incerta::inline evolution {

/// The sum of candidates is the best of them, or the first of the best.
struct Candidate {
  Merit merit;
  Index individual;

  [[nodiscard]] INCERTA_HOST_DEVICE bool beats(const Candidate& other) const {
    return merit != other.merit ? merit > other.merit : individual < other.individual;
  }
  INCERTA_HOST_DEVICE friend Candidate operator+(Candidate a, Candidate b) { return b.beats(a) ? b : a; }
};

struct Nominate {
  const Merit* merits;

  INCERTA_HOST_DEVICE Candidate operator()(Index individual) const { return {merits[individual], individual}; }
};

/// The same with feasible individuals first, whatever selection goes by.
struct NominateFeasible {
  Individuals rows;
  double sign;

  INCERTA_HOST_DEVICE Candidate operator()(Index individual) const {
    return {Judge{sign, Constraints::feasible_first, 0}(rows, individual), individual};
  }
};

struct Census {
  Candidate leader;
  double leader_fitness;
  double sum;
  Index finite;
  Index feasible;

  INCERTA_HOST_DEVICE friend Census operator+(const Census& a, const Census& b) {
    return {a.leader + b.leader, b.leader.beats(a.leader) ? b.leader_fitness : a.leader_fitness, a.sum + b.sum,
            a.finite + b.finite, a.feasible + b.feasible};
  }
};

struct CountIndividual {
  NominateFeasible nominate;

  INCERTA_HOST_DEVICE Census operator()(Index individual) const {
    const Candidate own = nominate(individual);
    const double fitness = nominate.rows.fitness(individual);
    const bool finite = std::isfinite(fitness);
    return {own, fitness, finite ? fitness : 0, finite ? 1 : 0, own.merit >= least_feasible_merit ? 1 : 0};
  }
};

/// The best individual ever evaluated. Its merit is 0 until there is one.
struct Record {
  Merit merit;
  double fitness;
  double violation;
  Index generation;
};

/// Per word of a genome: keeps the leader if it beats the record. The new record is written apart from the old, which
/// other words are still reading.
struct UpdateRecord {
  const Candidate* leader;
  Individuals rows;
  Index generation;
  const Record* before;
  Record* after;
  std::uint32_t* best;

  INCERTA_HOST_DEVICE void operator()(Index word) const {
    const auto [merit, individual] = *leader;
    const bool improved = merit > before->merit;
    if (improved) best[word] = rows.genomes[individual * rows.words + word];
    if (word > 0) return;
    *after = improved ? Record{merit, rows.fitness(individual), larger(0.0, rows.violations[individual]), generation}
                      : *before;
  }
};

}  // namespace incerta::inline evolution
