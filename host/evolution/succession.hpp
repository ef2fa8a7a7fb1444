#pragma once

// From evaluated children to the next generation: the record, survival and migration.

#include "host/evolution/fronts.hpp"
#include "host/evolution/recipe.hpp"
#include "kernels/evolution/survival.hpp"

namespace incerta::inline evolution {

class Succession {
 public:
  Succession(Context& ctx, PopulationState& state, const Recipe& recipe);

  /// Ends the generation in `next`, whose new rows have their merits.
  void advance();
  /// The rows of `current` that none dominates, without repeats. Blocks.
  std::vector<Index> first_front();

 private:
  void update_record(const Generation& born, Index number);
  void keep_elites();
  void keep_winners();
  void keep_best(const Pool& pool);
  void keep_best_fronts(const Pool& pool);
  void migrate();

  void fetch(const Pool& pool);
  void enter(Index at);
  [[nodiscard]] Pool living() const { return {recipe_.variation.islands, state_.current.rows(), {}}; }

  Context& ctx_;
  PopulationState& state_;
  const Recipe& recipe_;
  FrontRanker ranker_;
  /// A pool's objectives and violations, on the host.
  std::vector<double> objectives_;
  std::vector<double> violations_;
};

}  // namespace incerta::inline evolution
