#pragma once

#include <vector>

#include "incerta/models.hpp"

namespace incerta::inline models {

inline constexpr Index most_models = 1000;

/// Scales the weights to sum to 1. Refuses a set that is not of `count` models, or whose weights cannot be scaled.
ModelSet normalised(ModelSet models, Index count);

/// exp(logs) / sum(exp(logs)), without overflow.
std::vector<double> softmax(std::vector<double> logs);

/// The weights that maximise the sum over points of log(weights . exp(`relative` [points, models])).
std::vector<double> stacking_weights(Context& ctx, const View<const double, 2>& relative);

}  // namespace incerta::inline models
