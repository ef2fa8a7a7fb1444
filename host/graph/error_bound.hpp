#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "incerta/view.hpp"

namespace incerta::inline graph {

/// The relative errors that a bound must cover.
struct Roundings {
  /// Of an outflow in the type that sweeps gather.
  double outflow;
  /// Of the deepest sum.
  double sum;
  /// Of a rank in the caller's type.
  double output;
};

/// Bounds the L1 distance from computed ranks to the exact ones.
///
/// An exact step contracts distances by the damping. A computed step lands within `rounding` times its vector's norm of
/// the exact step, and that norm is at most 1 + the error, so it contracts by c = damping + rounding and then drifts by
/// `rounding`. A step that moves any vector by `change` thus leaves it within (c * change + rounding) / (1 - c) of the
/// answer, and also within c * (the bound before) + rounding. The second always shrinks, so plain steps always end.
///
/// Steps leave out the dangling rows, which is to lump them into one state (Ipsen and Selee, 2007). That state has the
/// mass that the others lack, and so their rounding too, which therefore counts twice until a step is completed.
class ErrorBound {
 public:
  ErrorBound(double damping, const Roundings& roundings)
      : rounding_(damping * roundings.outflow + roundings.sum),
        lumped_rounding_(2 * (rounding_ + roundings.sum)),
        contraction_(damping + lumped_rounding_),
        gain_(contraction_ < 1 ? 1 / (1 - contraction_) : std::numeric_limits<double>::infinity()),
        output_rounding_(roundings.output) {}

  /// Drops the bound, for a vector that did not come from a step.
  void forget() { excess_ = std::numeric_limits<double>::max(); }

  /// Tightens the bound after `steps` more steps, the last of which moved the ranks by `change`.
  void advance(Index steps, double change) {
    excess_ = std::min(excess_ * std::pow(contraction_, static_cast<double>(steps)), excess_of(change));
  }

  [[nodiscard]] double value() const { return as_written(excess_ + lumped_rounding_ * gain_); }
  /// The bound if the last step, once completed, moved the ranks by `change`.
  [[nodiscard]] double after_complete_step(double change) const { return std::min(value(), of_change(change)); }
  /// What such a step proves by itself.
  [[nodiscard]] double of_change(double change) const { return as_written(excess_of(change) + rounding_ * gain_); }
  /// The part of the bound that is due to rounding, which no number of steps removes.
  [[nodiscard]] double floor() const { return as_written(rounding_ * gain_); }
  /// Whether only rounding is left to move the ranks.
  [[nodiscard]] bool is_settled() const { return !(excess_ > negligible_share * rounding_ * gain_); }

 private:
  static constexpr double negligible_share = 1e-3;

  [[nodiscard]] double excess_of(double change) const {
    constexpr double change_rounding = 1 + 1e-9;
    return contraction_ * change * change_rounding * gain_;
  }
  [[nodiscard]] double as_written(double error) const { return error * (1 + output_rounding_) + output_rounding_; }

  double rounding_;
  double lumped_rounding_;
  double contraction_;
  double gain_;
  double output_rounding_;
  double excess_ = 2;  // No two distributions are further apart.
};

}  // namespace incerta::inline graph
