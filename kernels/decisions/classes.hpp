#pragma once

// Decisions and recalibration for classes. Each is per row of scores, or a term of a sum.

#include <cmath>

#include "incerta/decision.hpp"
#include "kernels/core/element.hpp"
#include "kernels/core/fault.hpp"
#include "kernels/core/indexing.hpp"

namespace incerta {

template <class Byte>
AnyView<Byte, 3> as_one_draw(const AnyView<Byte, 2>& rows) {
  return {
      rows.data, rows.type, {{1, rows.shape[0], rows.shape[1]}, {0, rows.strides[0], rows.strides[1]}, rows.device}};
}

/// Per draw and point of scores that have passed their check: the probabilities to a power, over their sum.
struct Normalise {
  Input<3> draws;
  Scores scores;
  double power;
  Output<3> probabilities;

  INCERTA_HOST_DEVICE void operator()(Index row) const {
    const Index draw = row / draws.shape[1];
    const Index point = row % draws.shape[1];
    double top = -infinity;
    for (Index c = 0; c < draws.shape[2]; ++c) top = larger(top, load_real(draws, draw, point, c));
    const auto term = [&](Index c) {
      const double score = load_real(draws, draw, point, c);
      if (scores == Scores::logits) return std::exp(power * (score - top));
      return power == 1 ? score : std::exp(power * std::log(score / top));
    };
    double sum = 0;
    for (Index c = 0; c < draws.shape[2]; ++c) sum += term(c);
    for (Index c = 0; c < draws.shape[2]; ++c) store_real(probabilities, term(c) / sum, draw, point, c);
  }
};

/// Per row of probabilities: the action of least expected loss.
struct ChooseAction {
  View<const double, 2> probabilities;
  /// [actions, classes], and each class's least.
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
      if (action == 0 || loss < least - 1e-13 * larger(size, std::fabs(least))) best = action, least = loss;
    }
    if (actions.data != nullptr) actions(row) = static_cast<std::int32_t>(best);
    store_real(values.expected_loss, least, row);
    if (!values.value_of_information.given()) return;
    double regret = 0;
    for (Index c = 0; c < losses.shape[1]; ++c) regret += probabilities(row, c) * (losses(best, c) - least_losses[c]);
    store_real(values.value_of_information, regret, row);
  }
};

/// Per point: how much its action loses beside each draw's own, on average.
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

/// The first two derivatives of the NLL in the power.
struct NllSlopes {
  double first;
  double second;

  INCERTA_HOST_DEVICE NllSlopes operator+(NllSlopes other) const {
    return {first + other.first, second + other.second};
  }
};

struct SlopesOfPoint {
  Input<2> probabilities;
  Input<1> labels;
  double power;

  INCERTA_HOST_DEVICE NllSlopes operator()(Index point) const {
    const double own = load_real(probabilities, point, load_integer(labels, point));
    if (own == 0) return {};
    double top = 0;
    for (Index c = 0; c < probabilities.shape[1]; ++c) top = larger(top, load_real(probabilities, point, c));
    double moments[3] = {};
    for (Index c = 0; c < probabilities.shape[1]; ++c) {
      const double logit = std::log(load_real(probabilities, point, c) / top);
      if (logit == -infinity) continue;
      const double weight = std::exp(power * logit);
      moments[0] += weight;
      moments[1] += weight * logit;
      moments[2] += weight * logit * logit;
    }
    const double mean = moments[1] / moments[0];
    return {mean - std::log(own / top), moments[2] / moments[0] - mean * mean};
  }
};

}  // namespace incerta
