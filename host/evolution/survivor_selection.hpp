#pragma once

// From evaluated children to the next generation: the best so far, survival and migration.

#include "host/evolution/fronts.hpp"
#include "host/evolution/resolved_options.hpp"
#include "kernels/evolution/survival.hpp"

namespace incerta::inline evolution {

class SurvivorSelection {
 public:
  SurvivorSelection(Context& ctx, PopulationState& state, const ResolvedOptions& options);

  /// Gives these rows of `next`, generation `number`, their keys, and keeps the best so far.
  void record(Range rows, Index number);
  /// As `record`, and then makes `current` of `next` and of what the options keep of its `parents`, if it has any.
  void advance(Range rows, Index number, bool has_parents);
  /// For a population that breeds apart: takes it from the best of `current`.
  void choose_breeders();
  /// As `record`, and then each of these trials replaces the breeder that it was made for, unless it is worse.
  void replace_breeders(Range rows, Index number);
  /// The rows of `current` that none dominates, without repeats. Blocks.
  std::vector<Index> first_front();

 private:
  [[nodiscard]] SurvivalJob job_for(Range rows, Index number) const;
  void run(SurvivalJob job);
  [[nodiscard]] bool ranks_fronts_on_host() const;
  void keep_best_fronts(SurvivalJob job);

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
