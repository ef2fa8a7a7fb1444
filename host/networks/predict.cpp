#include <algorithm>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "host/uncertainty/reductions.hpp"
#include "incerta/bayes.hpp"
#include "kernels/networks/network.hpp"

namespace incerta {
namespace {

// The size of the tiles in which a model's outputs exist: 256 KB on the CPU, or up to 8 MB for many outputs, and at
// most 256 MB on a GPU.
struct TileShape {
  Index draws;
  Index points;
  // At least draws * points, and never more for fewer points.
  Index most_rows;

  TileShape(const Context& ctx, const Model& model) {
    constexpr Index most_draws = 4096;
    // A tile keeps enough draws to repay the cost of merging it.
    constexpr Index fewest_draws = 32;
    const bool on_cpu = ctx.backend() == Backend::cpu;
    const Index floats =
        on_cpu ? std::clamp<Index>(fewest_draws * widest_panel * model.outputs, 1 << 16, 1 << 21) : 1 << 26;
    const Index rows = std::max<Index>(1, floats / model.outputs);
    const Index most_points = !on_cpu                                  ? rows / std::min<Index>(model.draws, 256)
                              : rows < fewest_draws * 2 * widest_panel ? std::min(rows, widest_panel)
                                                                       : 2 * widest_panel;
    points = std::clamp<Index>(model.points, 1, std::max<Index>(1, most_points));
    draws = std::min({model.draws, most_draws, std::max<Index>(1, rows / points)});
    most_rows = std::min(rows, std::min(model.draws, most_draws) * points);
  }
};

void require_model(const Model& model) {
  require(model.draws > 0, "the model has no draws");
  require(model.points >= 0 && model.outputs > 0, "the model's sizes must be positive");
  require(static_cast<bool>(model.evaluate), "the model has no function to evaluate it");
}

// How a model's outputs become the draws of a reduction.
struct VarianceHead {
  static View<float, 3> arrange(float* memory, Shape<3> shape, Device device) {
    return {memory, shape, {shape[1], 1, shape[0] * shape[1]}, device};
  }
  static Index results_per_point(const Model& /*model*/) { return 1; }
  static Index row_width(const Model& /*model*/) { return VarianceReduction::width(); }

  [[nodiscard]] static VarianceReduction reduction(const View<float, 3>& values, Range /*results*/) {
    const auto plane = [&](Index output) {
      const View<float, 2> numbers(values.data + output * values.strides[2], {values.shape[0], values.shape[1]});
      return DrawArray::of(Input<2>(numbers));
    };
    if (values.shape[2] == 1) return {plane(0), {}, NoiseForm::none};
    return {plane(0), plane(1), NoiseForm::log_variance};
  }
};

struct EntropyHead {
  Scores scores;
  const PredictOptions& options;
  Input<1> labels;

  static View<float, 3> arrange(float* memory, Shape<3> shape, Device device) { return {memory, shape, device}; }
  [[nodiscard]] Index results_per_point(const Model& model) const { return is_sigmoid(scores) ? model.outputs : 1; }
  [[nodiscard]] Index row_width(const Model& model) const { return (is_sigmoid(scores) ? 2 : model.outputs) + 1; }

  [[nodiscard]] EntropyReduction reduction(const View<float, 3>& values, Range results) const {
    const Index classes = is_sigmoid(scores) ? 1 : values.shape[2];
    return {.values = DrawArray::of(Input<3>(View<float, 3>(values.data, {values.shape[0], results.count, classes}))),
            .scores = scores,
            .precision = options.precision,
            .temperature = options.temperature,
            .labels = rows_of(labels, results)};
  }
};

template <class Head, class Outputs>
struct Prediction {
  const Model& model;
  Head head;
  const Outputs& outputs;
  const Input<1>& weights;
  TileShape shape;
  FaultSink faults;

  // Takes every draw of some points from the model to the outputs.
  template <class Backend>
  void run(Context& ctx, Backend backend, Range points) const {
    Scratch::Frame frame(backend.scratch);
    auto* memory = frame.take<float>(shape.most_rows * model.outputs);
    const Range results{points.first * head.results_per_point(model), points.count * head.results_per_point(model)};
    const auto evaluated = [&](Range draws) {
      const Tile tile{draws.first, points.first,
                      Head::arrange(memory, {draws.count, points.count, model.outputs}, ctx.device())};
      model.evaluate(ctx, tile);
      return head.reduction(tile.values, results);
    };
    // Fewer points make a tile of more draws, which must find its room.
    const Summary summary(frame, results.count, head.row_width(model));
    if constexpr (std::is_same_v<Backend, Cpu>) {
      const Index rows = 2 * results.count + shape.most_rows * head.results_per_point(model) / longest_slice;
      leave_room_for_slices(backend, frame, head.reduction({memory, {1, points.count, model.outputs}}, results), rows);
    }
    if (model.draws == shape.draws) {
      return decompose(backend, evaluated({0, model.draws}), weights, part_of(outputs, results),
                       faults.shifted(0, results.first));
    }
    summary.clear(backend);
    decltype(evaluated({})) reduction;
    for (Index tile = 0; tile < ceil_div(model.draws, shape.draws); ++tile) {
      const Range draws = piece_of(model.draws, shape.draws, tile);
      reduction = evaluated(draws);
      accumulate(backend, reduction, weights.slice(0, draws.first, draws.count), summary,
                 faults.shifted(draws.first, results.first));
    }
    reduction.finish(backend, summary, part_of(outputs, results), faults.shifted(0, results.first));
  }
};

template <class Head, class Outputs>
Index predict(Context& ctx, const Model& model, Head head, const Outputs& outputs, const PredictOptions& options) {
  require_optional_input(ctx, "weights", options.weights, {model.draws});
  const FaultCheck check(ctx);
  const TileShape shape(ctx, model);
  const Prediction<Head, Outputs> prediction{
      .model = model,
      .head = head,
      .outputs = outputs,
      .weights = options.weights,
      .shape = shape,
      .faults = check.sink(model.points * head.results_per_point(model), model.outputs)};

  const Index tiles = ceil_div(model.points, shape.points);
  const Index tiles_per_report = !options.progress ? tiles : ctx.backend() == Backend::cpu ? 32 * ctx.threads() : 1;
  Index done = 0;
  for (Index first = 0; first < tiles; first += tiles_per_report) {
    const Index count = std::min(tiles_per_report, tiles - first);
    for_each_batch(ctx, count, [&](Context& worker, Index tile) {
      const Range points = piece_of(model.points, shape.points, first + tile);
      dispatch(worker, [&](auto backend) { prediction.run(worker, backend, points); });
    });
    done = std::min(model.points, (first + count) * shape.points);
    if (!options.progress(static_cast<double>(done) / static_cast<double>(model.points))) break;
  }
  check.verify();
  return done;
}

}  // namespace

Index predict_variance(Context& ctx, const Model& model, const VarianceOutputs& outputs,
                       const PredictOptions& options) {
  require_model(model);
  require(model.outputs <= 2, "predict_variance needs a model whose outputs are a mean, or a mean and a log variance");
  require(options.temperature == 1 && is_left_out(options.labels), "numbers have no [[temperature]] or [[labels]]");
  require_outputs(ctx, outputs, model.points, model.outputs == 2, {.mean = model.inputs}, {.weights = options.weights});
  return predict(ctx, model, VarianceHead{}, outputs, options);
}

Index predict_entropy(Context& ctx, const Model& model, Scores scores, const EntropyOutputs& outputs,
                      const PredictOptions& options) {
  require_model(model);
  require_classes(model.outputs, scores);
  require_temperature(options.temperature, scores);
  require_outputs(ctx, outputs, model.points * (is_sigmoid(scores) ? model.outputs : 1),
                  is_sigmoid(scores) ? 2 : model.outputs, model.inputs,
                  {.weights = options.weights, .labels = options.labels});
  return predict(ctx, model,
                 EntropyHead{scores, options, outputs.log_probability.given() ? options.labels : Input<1>()}, outputs,
                 options);
}

void evaluate(Context& ctx, const Model& model, const View<float, 3>& values) {
  require_model(model);
  require_view(ctx, "values", values, {model.draws, model.points, model.outputs});
  require_apart({{"values", values}}, {{"inputs", model.inputs}});
  const TileShape shape(ctx, model);
  const Index point_tiles = ceil_div(model.points, shape.points);
  for_each_batch(ctx, point_tiles * ceil_div(model.draws, shape.draws), [&](Context& worker, Index tile) {
    const Range draws = piece_of(model.draws, shape.draws, tile / point_tiles);
    const Range points = piece_of(model.points, shape.points, tile % point_tiles);
    const Tile part{draws.first, points.first,
                    values.slice(0, draws.first, draws.count).slice(1, points.first, points.count)};
    dispatch(worker, [&](auto /*makes the device current*/) { model.evaluate(worker, part); });
  });
  wait_unless_deferred(ctx);
}

}  // namespace incerta
