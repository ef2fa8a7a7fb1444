#pragma once

#include <algorithm>
#include <cmath>

#include "incerta/view.hpp"

namespace incerta::inline markov {

/// A number that is not negative, with a double's digits and an exponent that cannot overflow. The chance of crossing a
/// long queue is far below 1e-308, yet two such chances decide how its ends share the stationary mass.
class Wide {
 public:
  Wide() = default;
  /// `value` must be finite.
  template <class Real>
  explicit Wide(Real value) : level_(0) {
    for (; value >= greatest; ++level_) value /= step;
    for (; value > 0 && value < least; --level_) value *= step;
    digits_ = static_cast<double>(value);
    settle();
  }

  [[nodiscard]] bool is_zero() const { return digits_ == 0; }
  /// It may round to 0 or infinity.
  template <class Real>
  [[nodiscard]] Real as() const {
    const Real digits = digits_;
    if (level_ == 0 || level_ < -farthest) return level_ == 0 ? digits : 0;
    return std::ldexp(digits, 256 * static_cast<int>(std::min(level_, farthest)));
  }

  friend Wide operator*(Wide a, Wide b) { return {a.digits_ * b.digits_, a.level_ + b.level_}; }
  friend Wide operator/(Wide a, Wide b) { return {a.digits_ / b.digits_, a.level_ - b.level_}; }
  friend bool operator<(Wide a, Wide b) { return a.level_ != b.level_ ? a.level_ < b.level_ : a.digits_ < b.digits_; }

  Wide& operator+=(Wide other) {
    if (level_ == other.level_) return *this = {digits_ + other.digits_, level_};
    if (level_ < other.level_) std::swap(*this, other);
    if (level_ - 1 == other.level_) *this = {digits_ + other.digits_ / step, level_};
    return *this;
  }

 private:
  static constexpr double step = 0x1p256;
  static constexpr double least = 0x1p-128;
  static constexpr double greatest = 0x1p128;
  static constexpr Index farthest = 70;  // Past the range of any built-in type.
  static constexpr Index zero_level = INT64_MIN / 4;

  Wide(double digits, Index level) : digits_(digits), level_(level) { settle(); }

  void settle() {
    if (digits_ >= greatest) {
      digits_ /= step;
      ++level_;
    } else if (digits_ < least) {
      digits_ *= step;
      level_ = digits_ == 0 ? zero_level : level_ - 1;
    }
  }

  // The value is digits * step^level.
  double digits_ = 0;
  Index level_ = zero_level;
};

}  // namespace incerta::inline markov
