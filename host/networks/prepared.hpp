#pragma once

#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "kernels/networks/network.hpp"

namespace incerta::inline networks {

/// A job with all of a net's draws, and as yet no points.
inline NetworkJob job_of(const Network& network, const View<const float, 2>& weights, const float* prepared = nullptr,
                         Products products = Products::float32) {
  return {.widths = network.widths,
          .activation = network.activation,
          .weights = weights,
          .inputs = {},
          .values = {},
          .prepared = prepared,
          .all_draws = weights.shape[0],
          .products = products};
}

/// Throws unless the job's weights are finite, and gives them as `prepare_weights` lays them out. Blocks.
inline Array<float> checked_and_prepared(Context& ctx, const NetworkJob& job) {
  const FaultCheck check(ctx, Checks::immediate);
  Array<float> prepared;
  dispatch(ctx, [&](auto backend) {
    require_finite(backend, {job.weights, Fault::bad_parameter, check.sink(job.weights.shape[1])});
    prepared = Array<float>(ctx, {prepared_size(backend, job)});
    if (prepared.size() > 0) prepare_weights(backend, job, prepared.data);
  });
  check.verify();
  return prepared;
}

}  // namespace incerta::inline networks
