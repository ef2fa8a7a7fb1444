#pragma once

// What a weighted set of fitted nets says about some points. The points and the results are on the host, and go through
// the context's device. Every call here blocks.

#include <functional>
#include <vector>

#include "incerta/attributes.hpp"
#include "incerta/fit.hpp"
#include "incerta/models.hpp"

namespace incerta {

/// Fits that predict the same target: `{linear.posterior, net.posterior}`.
using Posteriors = std::vector<std::reference_wrapper<const NetworkPosterior>>;

/// Some points, as each model of a set takes them.
struct INCERTA_API Cases {
  /// [points]: a number for each, such as its row in a table.
  std::vector<Index> rows;
  /// For each model, row-major [points, its inputs]; or one such table for all of them.
  std::vector<std::vector<double>> inputs;
  /// [points], with NaN where one is unknown; or empty.
  std::vector<double> targets{};
  /// [points]: whether each is unlike the training data in a way that its inputs do not show; or empty.
  std::vector<bool> novel{};

  /// Copies `inputs` [points, inputs] for all models, and numbers the points from 0.
  static Cases of(const View<const double, 2>& inputs, std::vector<double> targets = {});

  [[nodiscard]] Index size() const { return static_cast<Index>(rows.size()); }
  /// Throws if the members' sizes do not agree.
  [[nodiscard]] View<const double, 2> inputs_of(std::size_t model) const;
  [[nodiscard]] Cases subset(const std::vector<Index>& points) const;
  /// At most `count` of the points: one at random from each of that many equal runs of them.
  [[nodiscard]] Cases thinned(Index count) const;
};

/// How well predictions match the targets that are known.
struct PredictionScore {
  Index points = 0;
  /// `accuracy` is NaN for numbers, and `rmse` is NaN for classes.
  double accuracy = 0;
  double rmse = 0;
  /// The mean negative log likelihood.
  double nll = 0;
};

/// A `ThreeWaySplit` on the host, with advice.
struct INCERTA_API SetPrediction {
  Measure measure = Measure::variance;
  /// 1, or the number of classes.
  Index width = 1;
  /// The mixture's means or probabilities [points, width], and each model's own [models, points, width].
  std::vector<double> means;
  std::vector<double> own_means;
  /// The parts of `ThreeWaySplit` and the advice, each [points].
  std::vector<double> total;
  std::vector<double> aleatoric;
  std::vector<double> epistemic;
  std::vector<double> disagreement;
  std::vector<double> unweighted_disagreement;
  std::vector<Advice> advice;
  /// The log density of each target, or NaN where that is unknown. Empty without targets.
  std::vector<double> log_predictive;
  /// The score against the targets. Without targets, it has no points.
  PredictionScore score;

  [[nodiscard]] Index points() const { return static_cast<Index>(total.size()); }
  /// The likeliest class, or 0 for numbers.
  [[nodiscard]] Index likeliest(Index point) const;
  /// The mean, or the likeliest class's probability.
  [[nodiscard]] double mean(Index point) const;
  /// How many points have this part as their largest, and are not nearly certain.
  [[nodiscard]] Index points_dominated_by(Cause cause) const;
  [[nodiscard]] Index points_outside() const;
  [[nodiscard]] Index points_nearly_certain() const;
  /// How far each model is from this one: the root mean square gap in standard deviations of the prediction, or for
  /// classes the mean total variation.
  [[nodiscard]] std::vector<double> distances_from(std::size_t model) const;
};

/// Predicts with each model, and splits their mixture's uncertainty. For a set of one, `each_draw` may ask for the
/// outputs that have an axis of draws.
INCERTA_API SetPrediction predict_set(Context& ctx, const Posteriors& posteriors, const ModelSet& set,
                                      const Cases& cases, const PosteriorOutputs& each_draw = {});

}  // namespace incerta
