#include "kernels/networks/network.hpp"

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "host/core/overlap.hpp"
#include "host/networks/prepared.hpp"

namespace incerta {

Index Network::parameter_count() const {
  require(widths.size() >= 2, "a network needs at least two widths: its inputs and its outputs");
  for (const Index width : widths) require_between("a layer's width", width, 1, Index{1} << 24);
  Index count = 0;
  for (std::size_t layer = 1; layer < widths.size(); ++layer) count += (widths[layer - 1] + 1) * widths[layer];
  return count;
}

inline namespace networks {
namespace {

void require_weights(const Context& ctx, const Network& network, const View<const float, 2>& weights) {
  require_view(ctx, "weights", weights, {weights.shape[0], network.parameter_count()});
  require(weights.strides[1] == 1, "each draw's weights must be contiguous");
}

void check_finite(Context& ctx, const FaultCheck& check, const View<const float, 2>& values, Fault fault) {
  dispatch(ctx, [&](auto backend) { require_finite(backend, {values, fault, check.sink(values.shape[1])}); });
}

// `job` has all draws, and `inputs` all points.
void evaluate_tile(Context& ctx, NetworkJob job, const View<const float, 2>& inputs, const Tile& tile) {
  if (tile.values.size() == 0) return;
  require_view(ctx, "weights", job.weights, job.weights.shape);
  require_view(ctx, "inputs", inputs, inputs.shape);
  job.weights = job.weights.slice(0, tile.first_draw, tile.values.shape[0]);
  job.inputs = inputs.slice(0, tile.first_point, tile.values.shape[1]);
  job.values = tile.values;
  job.first_draw = tile.first_draw;
  require_apart({{"values", job.values}}, {{"weights", job.weights}, {"inputs", job.inputs}});
  dispatch(ctx, [&](auto backend) { evaluate_network(backend, job); });
}

Array<float, 2> copy_of_weights(Context& ctx, const View<const float, 2>& weights) {
  if (is_contiguous(weights)) return upload(ctx, weights);
  require(weights.strides[1] == 1, "each draw's weights must be contiguous");
  Array<float, 2> copied(ctx, weights.shape);
  for (Index draw = 0; draw < weights.shape[0]; ++draw) copy(ctx, weights.slice(0, draw, 1), copied.slice(0, draw, 1));
  return copied;
}

}  // namespace
}  // namespace networks

Model network_model(Context& ctx, const Network& network, const View<const float, 2>& weights,
                    const View<const float, 2>& inputs) {
  require_weights(ctx, network, weights);
  require_view(ctx, "inputs", inputs, {inputs.shape[0], network.widths.front()});
  const FaultCheck check(ctx);
  check_finite(ctx, check, weights, Fault::bad_parameter);
  check_finite(ctx, check, inputs, Fault::bad_network_input);
  check.verify();
  const auto evaluate = [network, weights, inputs](Context& worker, const Tile& tile) {
    evaluate_tile(worker, job_of(network, weights), inputs, tile);
  };
  return {.draws = weights.shape[0],
          .points = inputs.shape[0],
          .outputs = network.widths.back(),
          .evaluate = evaluate,
          .inputs = inputs};
}

Predictor::Predictor(Context& ctx, Network network, const View<const float, 2>& weights,
                     const PredictorOptions& options)
    : Predictor(ctx, std::move(network), copy_of_weights(ctx, weights), options) {}

Predictor::Predictor(Context& ctx, Network network, Array<float, 2>&& weights, const PredictorOptions& options)
    : network_(std::move(network)), products_(options.products), weights_(std::move(weights)) {
  require_weights(ctx, network_, weights_);
  require(weights_.shape[0] > 0, "there are no draws");
  prepared_ = checked_and_prepared(ctx, job_of(network_, weights_, nullptr, products_));
}

template <class Use>
auto Predictor::with_model(Context& ctx, const View<const float, 2>& inputs, const Use& use) const {
  require(!network_.widths.empty(), "the predictor has been moved from");
  require_device(ctx, "the predictor", weights_.device);
  require_view(ctx, "inputs", inputs, {inputs.shape[0], network_.widths.front()});
  const FaultCheck check(ctx);
  check_finite(ctx, check, inputs, Fault::bad_network_input);
  check.verify();
  const auto evaluate = [&](Context& worker, const Tile& tile) {
    evaluate_tile(worker, job_of(network_, weights_, prepared_.data, products_), inputs, tile);
  };
  // A function that holds one reference needs no allocation.
  return use(Model{.draws = weights_.shape[0],
                   .points = inputs.shape[0],
                   .outputs = network_.widths.back(),
                   .evaluate = std::cref(evaluate),
                   .inputs = inputs});
}

void Predictor::evaluate(Context& ctx, const View<const float, 2>& inputs, const View<float, 3>& values) const {
  with_model(ctx, inputs, [&](const Model& model) { incerta::evaluate(ctx, model, values); });
}

Index Predictor::predict_variance(Context& ctx, const View<const float, 2>& inputs, const VarianceOutputs& outputs,
                                  const PredictOptions& options) const {
  return with_model(ctx, inputs,
                    [&](const Model& model) { return incerta::predict_variance(ctx, model, outputs, options); });
}

Index Predictor::predict_entropy(Context& ctx, const View<const float, 2>& inputs, Scores scores,
                                 const EntropyOutputs& outputs, const PredictOptions& options) const {
  return with_model(ctx, inputs,
                    [&](const Model& model) { return incerta::predict_entropy(ctx, model, scores, outputs, options); });
}

}  // namespace incerta
