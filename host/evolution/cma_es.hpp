#pragma once

// A population's CMA-ES: its constants, and the calls of its kernels.

#include "host/evolution/population.hpp"
#include "kernels/evolution/cma/update.hpp"

namespace incerta::inline evolution {

/// Past this many genes, a full covariance would take too many evaluations to learn.
inline constexpr Index most_full_covariance_genes = 256;
inline constexpr Index most_cma_genes = 10'000'000;

class CmaEs {
 public:
  CmaEs(Context& ctx, PopulationState& state, bool is_diagonal);

  /// Writes these rows of the next generation. Starts the schedule's run first, if it is new.
  void sample(Range rows);
  /// Learns from the step under way, whose rows have their keys.
  void update(Range rows);
  /// Blocks.
  [[nodiscard]] CmaStatus status() const;

 private:
  void start_if_new();
  [[nodiscard]] CmaBatch batch_of(const Generation& generation, Range rows) const;

  Context& ctx_;
  PopulationState& state_;
  /// The rates, and the number of the run that they are for.
  CmaRates rates_{};
  Index rated_run_ = 0;
};

}  // namespace incerta::inline evolution
