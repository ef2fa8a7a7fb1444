#include "kernels/networks/network.hpp"

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"

namespace incerta {

Index Network::parameter_count() const {
  require(widths.size() >= 2, "a network needs at least two widths: its inputs and its outputs");
  for (const Index width : widths) require_between("a layer's width", width, 1, Index{1} << 24);
  Index count = 0;
  for (std::size_t layer = 1; layer < widths.size(); ++layer) count += (widths[layer - 1] + 1) * widths[layer];
  return count;
}

Model network_model(Context& ctx, const Network& network, const View<const float, 2>& weights,
                    const View<const float, 2>& inputs) {
  require_view(ctx, "weights", weights, {weights.shape[0], network.parameter_count()});
  require_view(ctx, "inputs", inputs, {inputs.shape[0], network.widths.front()});
  require(weights.strides[1] == 1, "each draw's weights must be contiguous");

  const FaultCheck check(ctx);
  dispatch(ctx, [&](auto backend) {
    require_finite(backend, {weights, Fault::bad_parameter, check.sink(weights.shape[1])});
    require_finite(backend, {inputs, Fault::bad_network_input, check.sink(inputs.shape[1])});
  });
  check.verify();

  const auto evaluate_tile = [network, weights, inputs](Context& worker, const Tile& tile) {
    if (tile.values.size() == 0) return;
    require_view(worker, "weights", weights, weights.shape);
    require_view(worker, "inputs", inputs, inputs.shape);
    const NetworkJob job{.widths = network.widths,
                         .activation = network.activation,
                         .weights = weights.slice(0, tile.first_draw, tile.values.shape[0]),
                         .inputs = inputs.slice(0, tile.first_point, tile.values.shape[1]),
                         .values = tile.values};
    dispatch(worker, [&](auto backend) { evaluate_network(backend, job); });
  };
  return {.draws = weights.shape[0],
          .points = inputs.shape[0],
          .outputs = network.widths.back(),
          .evaluate = evaluate_tile};
}

}  // namespace incerta
