#pragma once

// From evaluated children to the next generation: the best so far, survival and migration.

#include "host/evolution/fronts.hpp"
#include "host/evolution/resolved_options.hpp"
#include "kernels/evolution/survival.hpp"

namespace incerta::inline evolution {

class SurvivorSelection {
 public:
  SurvivorSelection(Context& ctx, PopulationState& state, const ResolvedOptions& options);

  /// Ends the generation in `next`, whose new rows have their fitness keys.
  void advance();
  /// The rows of `current` that none dominates, without repeats. Blocks.
  std::vector<Index> first_front();

 private:
  void update_best_so_far(const Generation& evaluated, Index number);
  void keep_elites();
  void keep_winning_trials();
  void keep_best(const Pool& pool);
  void keep_best_fronts(const Pool& pool);
  void migrate();

  void download_objectives(const Pool& pool);
  void add_to_ranker(Index at);
  [[nodiscard]] Pool current_pool() const { return {options_.variation.islands, state_.current.rows(), {}}; }

  Context& ctx_;
  PopulationState& state_;
  const ResolvedOptions& options_;
  FrontRanker ranker_;
  /// A pool's objectives and violations, on the host.
  std::vector<double> objectives_;
  std::vector<double> violations_;
};

}  // namespace incerta::inline evolution
