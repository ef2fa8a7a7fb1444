#pragma once

// Evaluates draws from a posterior over models, and splits their uncertainty without keeping their outputs.

#include <functional>
#include <vector>

#include "incerta/attributes.hpp"
#include "incerta/context.hpp"
#include "incerta/progress.hpp"
#include "incerta/uncertainty.hpp"
#include "incerta/view.hpp"

namespace incerta {

enum class Activation { relu, tanh };

/// A fully connected net. One draw's parameters are, layer after layer, the row-major weights [outputs, inputs] and
/// then the biases [outputs]: the order of PyTorch's `parameters_to_vector`.
struct INCERTA_API Network {
  /// The inputs, each hidden layer's units, and the outputs: {8, 50, 2}.
  std::vector<Index> widths;
  /// Follows every layer but the last.
  Activation activation = Activation::relu;

  [[nodiscard]] Index parameter_count() const;
};

/// A part of a model's outputs that the library asks for.
struct Tile {
  Index first_draw = 0;
  Index first_point = 0;
  /// [draws, points, outputs] on the context's device, to be filled. `predict_entropy` makes it contiguous;
  /// `predict_variance` makes each output a contiguous [draws, points] plane; `evaluate` passes on part of its view.
  View<float, 3> values;
};

/// Draws of any model on a set of points.
struct Model {
  Index draws = 0;
  Index points = 0;
  Index outputs = 0;
  /// On the CPU it gets cache-sized tiles, from several threads at once, each with a context of its own.
  /// On CUDA it enqueues its work on `ctx.stream()`.
  std::function<void(Context& ctx, const Tile& tile)> evaluate;
  /// What `evaluate` reads, if given, so that outputs which overlap it can be refused.
  Input<2> inputs{};
};

/// The model of `network` with `weights` [draws, parameters], whose rows are contiguous, on `inputs` [points, inputs].
/// It refers to both views, where a `Predictor` copies the weights, and checks now that they are finite (blocking,
/// unless checks are deferred).
INCERTA_API Model network_model(Context& ctx, const Network& network, const View<const float, 2>& weights,
                                const View<const float, 2>& inputs);

/// Writes every output of every draw to `values` [draws, points, outputs]. Blocks, unless checks are deferred.
INCERTA_API void evaluate(Context& ctx, const Model& model, const View<float, 3>& values);

struct PredictOptions {
  /// The draws' weights and the precision, as in `DrawOptions`.
  Input<1> weights{};
  Precision precision = Precision::automatic;
  /// Reports the share of the points that are finished or enqueued.
  Progress<> progress{};
  /// For entropies, as in `DrawOptions`.
  double temperature = 1;
  Input<1> labels{};
};

/// `decompose_variance` of a model whose outputs are a mean, or a mean and a log variance. Works in tiles, so memory
/// does not grow with the draws. Returns the number of points written, which is all unless `progress` stopped it.
/// Blocks, unless checks are deferred. A deterministic model gives the same bits whatever the thread count.
INCERTA_API Index predict_variance(Context& ctx, const Model& model, const VarianceOutputs& outputs,
                                   const PredictOptions& options = {});

/// `decompose_entropy` of a model whose outputs are class scores, in the manner of `predict_variance`. Each sigmoid
/// score counts as a point, so results are then [points * outputs].
INCERTA_API Index predict_entropy(Context& ctx, const Model& model, Scores scores, const EntropyOutputs& outputs,
                                  const PredictOptions& options = {});

}  // namespace incerta
