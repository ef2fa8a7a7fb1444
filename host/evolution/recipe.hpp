#pragma once

#include "host/evolution/population.hpp"
#include "kernels/evolution/breed.hpp"

namespace incerta::inline evolution {

/// The options, checked, and with each default settled for a population.
struct Recipe {
  Aims aims;
  /// Without its generation, merits and wheel.
  Variation variation{};
  Survival survival;
  Index migration_interval;
  Index migrants;

  Recipe(const PopulationState& state, const EvolveOptions& options);

  [[nodiscard]] Index goals() const { return std::ssize(aims.goals); }
  [[nodiscard]] Judge judge() const {
    return {aims.goals[0] == Goal::maximize ? 1.0 : -1.0, aims.constraints, aims.penalty};
  }
  /// The rows that each later generation breeds.
  [[nodiscard]] Range children() const {
    const Index kept = Index{variation.elites} * variation.islands.count;
    return {kept, variation.islands.individuals - kept};
  }
};

}  // namespace incerta::inline evolution
