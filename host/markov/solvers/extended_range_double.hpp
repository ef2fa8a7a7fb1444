#pragma once

#include <algorithm>
#include <cmath>

#include "incerta/view.hpp"

namespace incerta::inline markov {

/// A number that is not negative, with a double's digits and an exponent that cannot overflow. The probability of
/// crossing a long queue is far below 1e-308, yet two such probabilities decide how its ends share the stationary mass.
class ExtendedRangeDouble {
 public:
  ExtendedRangeDouble() = default;
  /// `value` must be finite.
  template <class Real>
  explicit ExtendedRangeDouble(Real value) : exponent_(0) {
    for (; value >= greatest; ++exponent_) value /= radix;
    for (; value > 0 && value < least; --exponent_) value *= radix;
    mantissa_ = static_cast<double>(value);
    normalize();
  }

  [[nodiscard]] bool is_zero() const { return mantissa_ == 0; }
  /// The value in a built-in type, where it may round to 0 or infinity.
  template <class Real>
  [[nodiscard]] Real as() const {
    const Real mantissa = mantissa_;
    if (exponent_ == 0 || exponent_ < -largest_exponent) return exponent_ == 0 ? mantissa : 0;
    return std::ldexp(mantissa, radix_bits * static_cast<int>(std::min(exponent_, largest_exponent)));
  }

  friend ExtendedRangeDouble operator*(ExtendedRangeDouble a, ExtendedRangeDouble b) {
    return {a.mantissa_ * b.mantissa_, a.exponent_ + b.exponent_};
  }
  friend ExtendedRangeDouble operator/(ExtendedRangeDouble a, ExtendedRangeDouble b) {
    return {a.mantissa_ / b.mantissa_, a.exponent_ - b.exponent_};
  }
  friend bool operator<(ExtendedRangeDouble a, ExtendedRangeDouble b) {
    return a.exponent_ != b.exponent_ ? a.exponent_ < b.exponent_ : a.mantissa_ < b.mantissa_;
  }

  ExtendedRangeDouble& operator+=(ExtendedRangeDouble other) {
    if (exponent_ == other.exponent_) {
      *this = {mantissa_ + other.mantissa_, exponent_};
      return *this;
    }
    if (exponent_ < other.exponent_) std::swap(*this, other);
    if (exponent_ - 1 == other.exponent_) *this = {mantissa_ + other.mantissa_ / radix, exponent_};
    return *this;
  }

 private:
  static constexpr int radix_bits = 256;
  static constexpr double radix = 0x1p256;
  static constexpr double least = 0x1p-128;
  static constexpr double greatest = 0x1p128;
  static constexpr Index largest_exponent = 70;  // Past the range of any built-in type.
  static constexpr Index zero_exponent = INT64_MIN / 4;

  ExtendedRangeDouble(double mantissa, Index exponent) : mantissa_(mantissa), exponent_(exponent) { normalize(); }

  void normalize() {
    if (mantissa_ >= greatest) {
      mantissa_ /= radix;
      ++exponent_;
    } else if (mantissa_ < least) {
      mantissa_ *= radix;
      exponent_ = mantissa_ == 0 ? zero_exponent : exponent_ - 1;
    }
  }

  // The value is mantissa * radix^exponent.
  double mantissa_ = 0;
  Index exponent_ = zero_exponent;
};

}  // namespace incerta::inline markov
