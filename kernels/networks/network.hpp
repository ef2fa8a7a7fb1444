#pragma once

#include <cmath>
#include <span>

#include "incerta/predictor.hpp"
#include "kernels/core/backend.hpp"
#include "kernels/core/fault.hpp"

namespace incerta::inline networks {

struct NetworkJob {
  /// On the host: the inputs, the hidden layers, and the outputs.
  std::span<const Index> widths;
  Activation activation;
  View<const float, 2> weights;  ///< [draws, parameters], with contiguous rows.
  View<const float, 2> inputs;   ///< [points, inputs]
  View<float, 3> values;         ///< [draws, points, outputs]
  /// What `prepare_weights` made of `all_draws` draws, or null. The job's are those from `first_draw` on.
  const float* prepared = nullptr;
  Index first_draw = 0;
  Index all_draws = 0;
  Products products = Products::float32;
};

/// The most points that the CPU kernel takes at a time, which fill three vectors. A tile should be a multiple of it.
inline constexpr Index widest_panel = 48;

/// How many floats the job's weights take in the layout of the back end's fastest kernel; 0 if they are in it.
Index prepared_size(Cpu cpu, const NetworkJob& job);
Index prepared_size(Cuda cuda, const NetworkJob& job);
void prepare_weights(Cpu cpu, const NetworkJob& job, float* to);
void prepare_weights(Cuda cuda, const NetworkJob& job, float* to);

/// Runs each draw of a net on each point. NaN passes through the activations.
void evaluate_network(Cpu cpu, const NetworkJob& job);
void evaluate_network(Cuda cuda, const NetworkJob& job);

/// Turns infinity into NaN, since an infinite input would saturate a tanh and pass for a good one.
INCERTA_HOST_DEVICE inline float nan_unless_finite(float x) { return 0 * x + x; }

/// Per element: reports it unless it is finite.
struct RequireFinite {
  View<const float, 2> values;
  Fault fault;
  FaultSink faults;

  INCERTA_HOST_DEVICE void check(Index row, Index column) const {
    if (!std::isfinite(values(row, column))) faults.report(fault, row, column);
  }
};

void require_finite(Cpu cpu, const RequireFinite& check);
void require_finite(Cuda cuda, const RequireFinite& check);

}  // namespace incerta::inline networks
