#pragma once

// What to do with a prediction, and which points to label next.
// Every call here blocks. The same input gives the same bits on one back end, whatever the thread count.

#include <cstdint>
#include <vector>

#include "incerta/attributes.hpp"
#include "incerta/calibration.hpp"
#include "incerta/progress.hpp"
#include "incerta/uncertainty.hpp"

namespace incerta {

/// What a decision costs, and what information would save. Each member is [points], and may be left out.
struct DecisionValues {
  /// The expected loss of the best action.
  Output<1> expected_loss{};
  /// The value of perfect information: the loss that would be saved by knowing the outcome before acting.
  Output<1> value_of_information{};
  /// The part of `value_of_information` saved by knowing which draw is right. No amount of training data is worth more.
  Output<1> value_of_data{};
};

/// Writes to `actions` [points] the row of `losses` [actions, classes] with the least expected loss under the mean of
/// `draws` [draws, points, classes]. A tie goes to the first. A negative loss is a gain.
INCERTA_API void decide(Context& ctx, const Input<3>& draws, Scores scores, const Input<2>& losses,
                        const View<std::int32_t>& actions, const DecisionValues& values = {},
                        const DrawOptions& options = {});

struct Loss {
  enum class Kind {
    squared,
    absolute,
    /// Each unit too low costs `quantile`, and each unit too high 1 - `quantile`.
    pinball,
  };
  Kind kind = Kind::squared;
  double quantile = 0.5;
};

/// Writes to `actions` [points] the number with the least expected loss: the mean, the median or the quantile.
INCERTA_API void decide(Context& ctx, const Forecast& forecast, const Loss& loss, const Output<1>& actions,
                        const DecisionValues& values = {});

struct SelectOptions {
  Index count = 1;
  /// Passes over a point whose draws move with those of one already picked, since one label would serve both. It holds
  /// every draw in double. Without it, the points of the highest scores are picked.
  bool diverse = true;
  /// Stopping throws, with `Reason::stopped`.
  Progress<> progress{};
};

struct Pick {
  Index point = 0;
  /// The point's epistemic uncertainty.
  double score = 0;
  /// `score` times the share of it which no earlier pick repeats.
  double gain = 0;
};

/// The points most worth labelling, best first, by the mutual information (BALD) of `draws` [draws, points, classes].
/// With d a point's deviations from its mean over the draws, the share left by a pick is
///   min(1, |d - d_pick|^2 / |d|^2).
INCERTA_API std::vector<Pick> select_points(Context& ctx, const Input<3>& draws, Scores scores,
                                            const SelectOptions& options = {});

/// The points most worth labelling in a regression, best first, by the variance of `means` [draws, points].
INCERTA_API std::vector<Pick> select_points(Context& ctx, const Input<2>& means, const SelectOptions& options = {});

}  // namespace incerta
