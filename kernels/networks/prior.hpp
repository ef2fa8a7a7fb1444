#pragma once

// Between a position and a net's parameters. A weight is a standard normal times its scale; sampling the two apart
// avoids the funnel that a small scale would make.

#include <cmath>

#include "kernels/networks/density.hpp"

namespace incerta::inline networks {

template <class Team>
class NetPrior {
 public:
  INCERTA_HOST_DEVICE NetPrior(const NetPlan& plan, const float* position)
      : plan_(plan),
        position_(position),
        first_input_scale_(plan.weights + plan.block_scale_count),
        first_label_(first_input_scale_ + plan.input_scale_count) {}

  /// Writes each weight's scale, and the parameters. The two may be the same memory.
  INCERTA_HOST_DEVICE void expand(float* scales, float* parameters) const {
    const float* fixed = plan_.prior_scales;
    Team::each(plan_.weights, [=](int j) { scales[j] = fixed[j]; });
    Team::sync();
    for (int block = 0; block < plan_.block_scale_count; ++block) {
      const LearntScale learnt = plan_.block_scales[block];
      const float factor = factor_of(position_[plan_.weights + block], learnt.spread);
      Team::each(learnt.count, [=](int j) { scales[learnt.first + j] *= factor; });
    }
    Team::sync();
    const int inputs = plan_.input_scale_count;
    Team::each(inputs, [&](int input) {
      const float factor = factor_of(position_[first_input_scale_ + input], plan_.input_spread);
      for (int unit = 0; unit < plan_.widths[1]; ++unit) scales[unit * inputs + input] *= factor;
    });
    Team::sync();
    const float* z = position_;
    Team::each(plan_.weights, [=](int j) { parameters[j] = z[j] * scales[j]; });
    Team::each(plan_.noisy_classes, [&](int truth) { expand_labels(truth, parameters + plan_.weights); });
    Team::sync();
  }

  /// Takes `slopes`, the log likelihood's gradient in the parameters, back to the position, and adds the prior's.
  INCERTA_HOST_DEVICE void pull_back(const Minibatch& weights, const float* scales, const float* parameters,
                                     const float* slopes, float* gradient) const {
    const float* z = position_;
    const float data = weights.likelihood_weight;
    const float prior = weights.prior_weight;
    const auto scale_slope = [&](int at, float spread, float pull) {
      gradient[at] = spread > 0 ? data * spread * pull - prior * z[at] : data * pull - prior * std::tanh(z[at]);
    };
    Team::each(plan_.weights, [=](int j) { gradient[j] = data * slopes[j] * scales[j] - prior * z[j]; });
    for (int block = 0; block < plan_.block_scale_count; ++block) {
      const LearntScale learnt = plan_.block_scales[block];
      const float pull =
          Team::sum(learnt.count, [=](int j) { return slopes[learnt.first + j] * parameters[learnt.first + j]; });
      if (Team::leads()) scale_slope(plan_.weights + block, learnt.spread, pull);
    }
    const int inputs = plan_.input_scale_count;
    Team::each(inputs, [&](int input) {
      float pull = 0;
      for (int j = input; j < plan_.widths[1] * inputs; j += inputs) pull += slopes[j] * parameters[j];
      scale_slope(first_input_scale_ + input, plan_.input_spread, pull);
    });
    const int classes = plan_.noisy_classes;
    Team::each(classes, [&](int truth) {
      const int row = plan_.weights + truth * classes;
      float mean_slope = 0;
      for (int label = 0; label < classes; ++label) mean_slope += slopes[row + label] * parameters[row + label];
      for (int label = 0; label < classes; ++label) {
        const int at = first_label_ + truth * classes + label;
        gradient[at] = data * parameters[row + label] * (slopes[row + label] - mean_slope) +
                       prior * count_of(truth, label) * (1 - std::exp(z[at]));
      }
    });
  }

  [[nodiscard]] INCERTA_HOST_DEVICE float log_density() const {
    const float* z = position_;
    float sum = -0.5F * Team::sum(plan_.weights, [=](int j) { return z[j] * z[j]; });
    if (plan_.dimensions() == plan_.weights) return sum;
    return sum + Team::sum(plan_.dimensions() - plan_.weights, [&](int extra) {
             const int at = plan_.weights + extra;
             if (const int cell = at - first_label_; cell >= 0) {
               return count_of(cell / plan_.noisy_classes, cell % plan_.noisy_classes) * (z[at] - std::exp(z[at]));
             }
             const float spread = at < first_input_scale_ ? plan_.block_scales[extra].spread : plan_.input_spread;
             return spread > 0 ? -z[at] * z[at] / 2 : -std::fabs(z[at]) - std::log1p(std::exp(-2 * std::fabs(z[at])));
           });
  }

 private:
  INCERTA_HOST_DEVICE static float factor_of(float h, float spread) { return std::exp(spread > 0 ? spread * h : h); }

  [[nodiscard]] INCERTA_HOST_DEVICE float count_of(int truth, int label) const {
    return truth == label ? plan_.right_label_count : plan_.wrong_label_count;
  }

  // A Dirichlet row is independent gamma variables over their sum. Each is its count times exp(h).
  INCERTA_HOST_DEVICE void expand_labels(int truth, float* chances) const {
    const int classes = plan_.noisy_classes;
    float* row = chances + truth * classes;
    float total = 0;
    for (int label = 0; label < classes; ++label) {
      total += row[label] = count_of(truth, label) * std::exp(position_[first_label_ + truth * classes + label]);
    }
    for (int label = 0; label < classes; ++label) row[label] /= total;
  }

  const NetPlan& plan_;
  const float* position_;
  int first_input_scale_;
  int first_label_;
};

}  // namespace incerta::inline networks
