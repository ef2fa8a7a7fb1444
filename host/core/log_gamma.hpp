#pragma once

#include <cmath>

namespace incerta {

/// log(gamma(x + more) / gamma(x)), for x > 0 and more >= 0.
inline double log_rising(double x, double more) {
  // Large x takes Stirling's series, since the difference of two large logarithms would cancel.
  constexpr double stirling_threshold = 1e4;
  if (x > stirling_threshold)
    return (x - 0.5) * std::log1p(more / x) + more * (std::log(x + more) - 1) - more / (12 * x * (x + more));
  int sign = 0;  // std::lgamma would write the sign to a global.
  return lgamma_r(x + more, &sign) - lgamma_r(x, &sign);
}

}  // namespace incerta
