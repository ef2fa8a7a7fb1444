#pragma once

#include <cmath>

namespace incerta {

/// log(gamma(x + more) / gamma(x)), for x > 0 and more >= 0.
inline double log_rising(double x, double more) {
  // Stirling's series, since the difference of two large logarithms would cancel.
  if (x > 1e4) return (x - 0.5) * std::log1p(more / x) + more * (std::log(x + more) - 1) - more / (12 * x * (x + more));
  int sign = 0;  // std::lgamma writes it to a global.
  return lgamma_r(x + more, &sign) - lgamma_r(x, &sign);
}

}  // namespace incerta
