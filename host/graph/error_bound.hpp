#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "incerta/view.hpp"

namespace incerta::inline graph {

/// Bounds the L1 distance from computed ranks to the exact ones.
///
/// An exact step contracts distances by the damping. A computed step lands within `rounding` times its vector's norm of
/// the exact step, and that norm is at most 1 + the error, so it contracts by c = damping + rounding and then drifts by
/// `rounding`. A step that moves any vector by `change` thus leaves it within (c * change + rounding) / (1 - c) of the
/// answer, and also within c * (the bound before) + rounding. The second always shrinks, so plain steps always end.
class ErrorBound {
 public:
  /// `output_rounding` is the relative error of writing the ranks in the caller's type.
  ErrorBound(double damping, double rounding, double output_rounding)
      : contraction_(damping + rounding),
        gain_(contraction_ < 1 ? 1 / (1 - contraction_) : std::numeric_limits<double>::infinity()),
        drift_(rounding * gain_),
        output_rounding_(output_rounding) {}

  /// Drops the bound, for a vector that came from an extrapolation and not from a step.
  void forget() { excess_ = std::numeric_limits<double>::max(); }

  /// The change that would prove as much as is proved now.
  [[nodiscard]] double change_proved() const { return excess_ / (contraction_ * gain_); }

  /// Tightens the bound after `steps` more steps, the last of which moved the ranks by `change`.
  void advance(Index steps, double change) {
    constexpr double change_rounding = 1 + 1e-9;
    excess_ = std::min(excess_ * std::pow(contraction_, static_cast<double>(steps)),
                       contraction_ * change * change_rounding * gain_);
  }

  [[nodiscard]] double value() const { return excess_ * (1 + output_rounding_) + floor(); }
  /// The part of the bound that is due to rounding, which no number of steps removes.
  [[nodiscard]] double floor() const { return drift_ * (1 + output_rounding_) + output_rounding_; }

 private:
  double contraction_;
  double gain_;
  double drift_;
  double output_rounding_;
  double excess_ = 2;  // No two distributions are further apart.
};

}  // namespace incerta::inline graph
