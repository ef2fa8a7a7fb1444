#pragma once

#include <algorithm>

#include "host/evolution/population.hpp"
#include "kernels/evolution/breed.hpp"

namespace incerta::inline evolution {

/// The default tournament of differential evolution and of permutations, on an island of this size.
inline int greedy_tournament_size(Index individuals) {
  return static_cast<int>(std::clamp<Index>(individuals / 12, 2, 8));
}

/// The options, checked, and with each default settled for a population.
struct ResolvedOptions {
  ObjectiveSpec objective_spec;
  /// Each generation fills in its own number, fitness keys, wheel and jDE parameters on a copy of `variation`.
  Variation variation{};
  Methods methods{};
  bool is_cma_diagonal;
  Survival survival;
  Index migration_interval;
  Index migrants;

  ResolvedOptions(const PopulationState& state, const EvolveOptions& options);

  [[nodiscard]] Index goals() const { return std::ssize(objective_spec.goals); }
  [[nodiscard]] KeyEncoder encoder() const {
    return {objective_spec.goals[0] == Goal::maximize ? 1.0 : -1.0, objective_spec.constraints, objective_spec.penalty};
  }
  /// The rows that each later generation breeds.
  [[nodiscard]] Range children() const {
    const Index kept = Index{variation.elites} * variation.islands.count;
    return {kept, variation.islands.individuals - kept};
  }
};

}  // namespace incerta::inline evolution
