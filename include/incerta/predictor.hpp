#pragma once

// Serves draws of a net: the weights are checked, copied and laid out once.

#include "incerta/array.hpp"
#include "incerta/bayes.hpp"

namespace incerta {

/// How a GPU multiplies layers that are too wide for its fused kernels. The CPU always uses float32.
enum class Products {
  /// At float's accuracy. Where tensor cores make it faster, as three products in TF32.
  float32,
  /// With factors of 11 significant bits.
  tf32,
  /// With factors of 8.
  bfloat16,
};

struct PredictorOptions {
  Products products = Products::float32;
};

/// It does not change once it is made, so threads may share it, each with its own context on the same device. Those
/// contexts' work must end before it does.
///
/// A context's first call takes working memory. Later ones with no more points allocate nothing, and with deferred
/// checks can be captured in a CUDA graph.
class INCERTA_API Predictor {
 public:
  /// `weights` is [draws, parameters] with contiguous rows, on the host or on the context's device. They must be
  /// finite. Blocks.
  Predictor(Context& ctx, Network network, const View<const float, 2>& weights, const PredictorOptions& options = {});
  /// Keeps an array that is no longer needed, instead of copying it.
  Predictor(Context& ctx, Network network, Array<float, 2>&& weights, const PredictorOptions& options = {});

  [[nodiscard]] const Network& network() const { return network_; }
  /// [draws, parameters], on the device.
  [[nodiscard]] View<const float, 2> weights() const { return weights_; }

  /// As the functions of these names, for `inputs` [points, inputs].
  void evaluate(Context& ctx, const View<const float, 2>& inputs, const View<float, 3>& values) const;
  Index predict_variance(Context& ctx, const View<const float, 2>& inputs, const VarianceOutputs& outputs,
                         const PredictOptions& options = {}) const;
  Index predict_entropy(Context& ctx, const View<const float, 2>& inputs, Scores scores, const EntropyOutputs& outputs,
                        const PredictOptions& options = {}) const;

 private:
  template <class Use>
  auto with_model(Context& ctx, const View<const float, 2>& inputs, const Use& use) const;

  Network network_;
  Products products_;
  Array<float, 2> weights_;
  /// The weights as the back end's fastest kernel reads them, or none.
  Array<float> prepared_;
};

}  // namespace incerta
