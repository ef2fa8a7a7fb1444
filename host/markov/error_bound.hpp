#pragma once

#include <algorithm>
#include <cmath>

#include "incerta/view.hpp"

namespace incerta {

/// Bounds the L1 distance from computed ranks to the exact ones.
///
/// An exact step contracts distances by the damping d, and a computed step lands within `rounding` of the exact step.
/// So a step that moves the ranks by `change` leaves them within (d * change + rounding) / (1 - d) of the fixed point,
/// and also within d * (the bound before) + rounding. The second always shrinks, so the iteration always ends.
class ErrorBound {
 public:
  /// `output_rounding` is the cost of writing the ranks in the caller's type.
  ErrorBound(double damping, double rounding, double output_rounding)
      : damping_(damping), drift_(rounding / (1 - damping)), output_rounding_(output_rounding) {}

  /// After `steps` more steps, the last of which moved the ranks by `change`.
  void advance(Index steps, double change) {
    constexpr double change_rounding = 1 + 1e-9;
    excess_ = std::min(excess_ * std::pow(damping_, static_cast<double>(steps)),
                       damping_ * change * change_rounding / (1 - damping_));
  }

  [[nodiscard]] double value() const { return excess_ + floor(); }
  /// What no number of steps can prove.
  [[nodiscard]] double floor() const { return drift_ + output_rounding_; }

 private:
  double damping_;
  double drift_;
  double output_rounding_;
  double excess_ = 2;  // No two distributions are further apart.
};

}  // namespace incerta
