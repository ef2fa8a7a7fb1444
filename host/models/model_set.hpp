#pragma once

#include <vector>

#include "incerta/models.hpp"

namespace incerta::inline models {

inline constexpr Index most_models = 1000;

/// The same set with weights that sum to 1. Refuses one that is not of `count` models, or whose weights cannot.
ModelSet normalised(ModelSet models, Index count);

/// Each exponential's share of their sum.
std::vector<double> shares_of_logs(std::vector<double> logs);

/// The weights that maximise the sum over points of log(weights . exp(`relative` [points, models])).
std::vector<double> stacking_weights(Context& ctx, const View<const double, 2>& relative);

}  // namespace incerta::inline models
