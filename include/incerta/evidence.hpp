#pragma once

// Marginal likelihoods where there is no closed form.

#include <cstdint>
#include <functional>
#include <vector>

#include "incerta/attributes.hpp"
#include "incerta/fit.hpp"
#include "incerta/progress.hpp"
#include "incerta/sampling.hpp"

namespace incerta {

struct EvidenceOptions {
  /// The Gaussian that the chains start from: a number for each dimension, or by default 0 and 1. It should cover the
  /// posterior, as the prior does.
  std::vector<double> centre{};
  std::vector<double> scale{};
  /// The chains form separate runs, whose spread gives the error.
  Index runs = 16;
  Index chains_per_run = 64;
  /// At each temperature, every chain takes this many HMC trajectories of this many steps.
  Index trajectories = 3;
  Index steps = 8;
  std::uint64_t seed = 0;
  /// A call that it stops gives NaN.
  Progress<> progress{};
};

struct Evidence {
  double log_marginal_likelihood = 0;
  double standard_error = 0;
  /// Whether the runs agree, to a standard deviation of 1.5 nats. If not, the chains have not mixed, the estimate is
  /// probably too low, and its error too small.
  bool reliable = false;
  Index temperatures = 0;
  Stop stopped_by = Stop::finished;
};

/// The logarithm of the integral of exp(density), which is the log marginal likelihood if `density` is the log prior
/// plus the log likelihood with all their constants. It anneals from the Gaussian by sequential Monte Carlo, choosing
/// temperatures, step size and mass matrix as it goes. `Real` is float or double. Blocks. One seed and a deterministic
/// density give the same bits, whatever the thread count.
template <class Real>
INCERTA_API Evidence estimate_evidence(Context& ctx, const std::type_identity_t<LogDensity<Real>>& density,
                                       Index dimensions, const EvidenceOptions& options = {});

/// The log marginal likelihood of a net's targets in their own units, given its inputs and its scaling.
INCERTA_API Evidence estimate_evidence(Context& ctx, const NetworkDensity& density,
                                       const EvidenceOptions& options = {});

}  // namespace incerta
