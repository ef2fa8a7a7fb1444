#pragma once

// Uncertainty for a net that was trained once: the Laplace approximation to the posterior of its last linear layer,
// with a normal prior of mean 0 on the weights and biases (Daxberger and others, "Laplace Redux", 2021).
// Every view is on the context's device, and of any floating-point type. Fitting blocks.

#include <cstdint>
#include <optional>
#include <vector>

#include "incerta/predictor.hpp"

namespace incerta {

/// A trained linear layer, in the shapes of PyTorch's `nn.Linear`. Each side may be up to 8,192.
struct LinearHead {
  Input<2> weights{};  ///< [outputs, features]
  Input<1> biases{};   ///< [outputs], or left out.
};

struct LastLayerOptions {
  /// By default, the one of the greatest marginal likelihood.
  std::optional<double> prior_precision{};
  /// For classes: how many draws of the head to keep. By default as many as fit in 64 MB, from 32 to 256.
  std::optional<Index> draws{};
  std::uint64_t seed = 0;
  PredictorOptions predictor{};
  Progress<> progress{};
};

struct LastLayerFit {
  double prior_precision = 0;
  /// How many of the head's parameters the data determine better than the prior does.
  double effective_parameters = 0;
};

struct LastLayerClassifier : LastLayerFit {
  /// Draws of the head. Its inputs are features, and its outputs logits.
  Predictor predictor;
};

/// `features` [points, features] is what the head received for its training points, whose labels are not needed.
/// `scores` is `logits` or `sigmoid_logits`. The Hessian is a Kronecker product of one matrix over the outputs and one
/// over the features, which is exact for two classes or one sigmoid.
INCERTA_API LastLayerClassifier fit_last_layer(Context& ctx, const Input<2>& features, const LinearHead& head,
                                               Scores scores, const LastLayerOptions& options = {});

/// For numbers with Gaussian noise the posterior is exactly normal, so it needs no draws.
class INCERTA_API LastLayerRegressor : public LastLayerFit {
 public:
  /// `targets` is [points, outputs]. Each output's noise is also chosen by marginal likelihood.
  LastLayerRegressor(Context& ctx, const Input<2>& features, const LinearHead& head, const Input<2>& targets,
                     const LastLayerOptions& options = {});

  /// [outputs]
  [[nodiscard]] const std::vector<double>& noise_variances() const { return noise_variances_; }

  /// The split for `features` [points, features]. Each result is [points * outputs], in row-major order. Blocks, unless
  /// checks are deferred.
  void predict_variance(Context& ctx, const Input<2>& features, const VarianceOutputs& outputs) const;

 private:
  Index features_;
  std::vector<double> noise_variances_;
  /// [features and the bias, outputs + axes]: the head, and then the principal axes of the features.
  Array<double, 2> projection_;
  /// [axes + 1, outputs]: the posterior's variance along each axis, and then the noise.
  Array<double, 2> variances_;
};

INCERTA_API LastLayerRegressor fit_last_layer(Context& ctx, const Input<2>& features, const LinearHead& head,
                                              const Input<2>& targets, const LastLayerOptions& options = {});

}  // namespace incerta
