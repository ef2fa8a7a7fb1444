#pragma once

// One generation at a time, whatever the type of its genes.

#include <functional>

#include "host/core/fault_check.hpp"
#include "host/distributed/device_exchange.hpp"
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

  /// The rows that are to be evaluated next: the whole first generation, or else children.
  [[nodiscard]] Offspring next_offspring() const;
  /// Breeds and repairs this rank's share of `next_offspring()`, and calls `evaluate` on batches of it.
  void breed_and_evaluate(const OffspringStep& evaluate);
  /// Sets the fitness keys of offspring that have their objectives.
  void compute_keys(Context& ctx, const Offspring& offspring) const;
  /// Gives every rank the evaluated offspring of all ranks.
  void all_gather();
  SurvivorSelection& survivor_selection() { return survivor_selection_; }

  /// Reads the best so far, and on request the generation's statistics. Blocks, and throws if a repair left the space.
  EvolveProgress progress(bool with_stats);

 private:
  [[nodiscard]] Range share_of(int rank) const;
  const Index* build_wheel(Scratch::Frame& frame);
  void breed_rows(Context& ctx, const Variation& variation, Range rows) const;

  Context& ctx_;
  PopulationState& state_;
  Index batch_size_;
  ResolvedOptions options_;
  SurvivorSelection survivor_selection_;
  OffspringStep repair_;
  std::optional<FaultCheck> repair_check_;
  Communicator* communicator_;
  std::optional<DeviceExchange> exchange_;
};

}  // namespace incerta::inline evolution
