#pragma once

// One step at a time, whatever the type of the genes. A step is a whole generation, or for CMA-ES perhaps a part.

#include <functional>

#include "host/core/fault_check.hpp"
#include "host/distributed/device_exchange.hpp"
#include "host/evolution/cma_es.hpp"
#include "host/evolution/survivor_selection.hpp"

namespace incerta::inline evolution {

/// Some new rows of a generation.
struct Offspring {
  const Generation& generation;
  Range rows;
  Index number;
};

using OffspringStep = std::function<void(Context& ctx, const Offspring& offspring)>;

class Evolution {
 public:
  /// `repair` may be empty, and `communicator` null.
  Evolution(Context& ctx, PopulationState& state, const EvolveOptions& options, OffspringStep repair,
            Communicator* communicator = nullptr);

  /// The rows that are to be evaluated next: the whole first generation, or else those of the next step.
  [[nodiscard]] Offspring next_offspring() const;
  /// The evaluations that the generation under way, or else the next one, still takes.
  [[nodiscard]] Index evaluations_to_go() const { return state_.size - next_offspring().rows.first; }
  /// Makes and repairs this rank's share of `next_offspring()`, and calls `evaluate` on batches of it.
  void breed_and_evaluate(const OffspringStep& evaluate);
  /// Gives every rank the evaluated offspring of all ranks.
  void all_gather();
  /// Ends a step whose offspring have their objectives, and says whether that ended a generation.
  bool advance();
  SurvivorSelection& survivor_selection() { return survivor_selection_; }

  /// Reads the best so far, and on request the generation's statistics. Blocks, and throws if a repair left the space.
  EvolveProgress progress(bool with_stats);

 private:
  [[nodiscard]] const Generation& parents() const {
    return options_.methods.are_shared() ? state_.breeders : state_.current;
  }
  [[nodiscard]] Range share_of(int rank) const;
  void follow_options();
  void end_generation();
  void choose_breeders();
  void begin_turn();
  GenerationSummary summary(FitnessKey record);
  void write_unbred_rows(Range rows);
  const Index* build_wheel(Scratch::Frame& frame);
  [[nodiscard]] Variation variation_for(const Offspring& step) const;
  void breed_rows(Context& ctx, const Variation& variation, Range rows) const;

  Context& ctx_;
  PopulationState& state_;
  std::optional<Index> batch_size_;
  ResolvedOptions options_;
  SurvivorSelection survivor_selection_;
  std::optional<CmaEs> cma_es_;
  OffspringStep repair_;
  std::optional<FaultCheck> repair_check_;
  Communicator* communicator_;
  std::optional<DeviceExchange> exchange_;
};

}  // namespace incerta::inline evolution
