#pragma once

// Decisions between classes, a row of scores at a time.

#include "incerta/decision.hpp"
#include "kernels/calibration/probabilities.hpp"

namespace incerta::inline decisions {

/// Per row of probabilities: the action of least expected loss.
struct ChooseAction {
  View<const double, 2> probabilities;
  /// [actions, classes], and each class's least loss.
  View<const double, 2> losses;
  const double* least_losses;
  View<std::int32_t> actions;
  DecisionValues values;

  INCERTA_HOST_DEVICE void operator()(Index row) const {
    Index best = 0;
    double least = 0;
    for (Index action = 0; action < losses.shape[0]; ++action) {
      double loss = 0;
      double size = 0;
      for (Index c = 0; c < losses.shape[1]; ++c) {
        loss += probabilities(row, c) * losses(action, c);
        size += probabilities(row, c) * std::fabs(losses(action, c));
      }
      // Rounding must not break a tie.
      constexpr double tie_tolerance = 1e-13;
      if (action == 0 || loss < least - tie_tolerance * larger(size, std::fabs(least))) {
        best = action;
        least = loss;
      }
    }
    if (actions.data != nullptr) actions(row) = static_cast<std::int32_t>(best);
    store_real(values.expected_loss, least, row);
    if (!values.value_of_information.given()) return;
    double regret = 0;
    for (Index c = 0; c < losses.shape[1]; ++c) regret += probabilities(row, c) * (losses(best, c) - least_losses[c]);
    store_real(values.value_of_information, regret, row);
  }
};

/// Per point: how much more its action loses than each draw's own best action, on average.
struct MeanRegret {
  /// [draws, points, classes] and [draws, points]
  View<const double, 3> probabilities;
  View<const std::int32_t, 2> own_actions;
  View<const double, 2> losses;
  View<const std::int32_t> actions;
  Input<1> weights;
  Output<1> regrets;

  INCERTA_HOST_DEVICE void operator()(Index point) const {
    double regret = 0;
    double total = 0;
    for (Index draw = 0; draw < own_actions.shape[0]; ++draw) {
      const Index own = own_actions(draw, point);
      double extra = 0;
      for (Index c = 0; c < losses.shape[1] && own != actions(point); ++c)
        extra += probabilities(draw, point, c) * (losses(actions(point), c) - losses(own, c));
      const double weight = weights.given() ? load_real(weights, draw) : 1;
      total += weight;
      if (weight > 0) regret += weight / total * (larger(extra, 0.0) - regret);
    }
    store_real(regrets, regret, point);
  }
};

}  // namespace incerta::inline decisions
