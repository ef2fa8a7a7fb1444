#pragma once

// One generation at a time, whatever the type of its genes.

#include <functional>

#include "host/core/fault_check.hpp"
#include "host/distributed/device_exchange.hpp"
#include "host/evolution/succession.hpp"

namespace incerta::inline evolution {

/// Some new rows of a generation.
struct Brood {
  const Generation& generation;
  Range rows;
  Index number;
};

using BroodStep = std::function<void(Context& ctx, const Brood& brood)>;

class Evolution {
 public:
  /// `repair` may be empty, and `communicator` null.
  Evolution(Context& ctx, PopulationState& state, const EvolveOptions& options, BroodStep repair,
            Communicator* communicator = nullptr);

  /// The rows that are to be evaluated next: the whole first generation, or else children.
  [[nodiscard]] Brood unborn() const;
  /// Makes and repairs those rows, and calls `evaluate` on batches of them; or this rank's share of that.
  void bear(const BroodStep& evaluate);
  /// Once they have their objectives.
  void appraise(Context& ctx, const Brood& brood) const;
  /// Then gives every rank the rows of all.
  void pool_shares();
  Succession& succession() { return succession_; }

  /// Blocks, and throws if a repair has left the space.
  EvolveProgress progress(bool with_census);

 private:
  [[nodiscard]] Range share_of(int rank) const;
  const Index* build_wheel(Scratch::Frame& frame);
  void breed_rows(Context& ctx, const Variation& variation, Range rows) const;

  Context& ctx_;
  PopulationState& state_;
  Index batch_size_;
  Recipe recipe_;
  Succession succession_;
  BroodStep repair_;
  std::optional<FaultCheck> repairs_;
  Communicator* communicator_;
  std::optional<DeviceExchange> exchange_;
};

}  // namespace incerta::inline evolution
