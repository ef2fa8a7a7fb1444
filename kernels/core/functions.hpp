#pragma once

// Functions of doubles. The exponential and the normal have no calls or branches, so a team's loop over them
// vectorises.

#include <cmath>

#include "kernels/core/element.hpp"
#include "kernels/core/indexing.hpp"

namespace incerta {

/// c0 + x (c1 + x (c2 + ...)).
template <class... Rest>
INCERTA_HOST_DEVICE double horner(double x, double first, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return first;
  } else {
    return horner(x, rest...) * x + first;
  }
}

/// e^x to 1e-14 of itself, for x up to 700. Below -700 it is 0.
INCERTA_HOST_DEVICE inline double inline_exp(double x) {
#ifdef __CUDA_ARCH__
  return x < -700 ? 0 : exp(x);
#else
  // Adding this rounds to an integer n, and leaves the biased exponent of 2^n in the low bits.
  constexpr double rounder = 0x1.8p52 + 1023;
  constexpr double log2_e = 1.4426950408889634;
  // ln 2 comes in two parts, so that n times the first is exact (Cody and Waite).
  constexpr double ln2_high = 0x1.62e42feep-1;
  constexpr double ln2_low = 1.90821492927058770002e-10;
  const double within = larger(x, -700.0);
  const double shifted = within * log2_e + rounder;
  const double n = shifted - rounder;
  const double rest = (within - n * ln2_high) - n * ln2_low;
  const double near_one = horner(rest, 1., 1., 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320,
                                 1. / 362880, 1. / 3628800, 1. / 39916800);
  return near_one * bits_as<double>(bits_as<std::uint64_t>(shifted) << 52) * (x < -700 ? 0.0 : 1.0);
#endif
}

/// log(sum of exp(term)), a term at a time.
struct LogSum {
  double top = -infinity;
  double sum = 0;

  INCERTA_HOST_DEVICE void add(double term) {
    if (term > top) {
      sum = sum * std::exp(top - term) + 1;
      top = term;
    } else if (term > -infinity) {
      sum += std::exp(term - top);
    }
  }
  [[nodiscard]] INCERTA_HOST_DEVICE double value() const { return top + std::log(sum); }
};

/// The standard normal distribution at z.
struct NormalAt {
  double density;
  /// The probability beyond |z|, to 1e-11 of itself. The density and the tail stop falling at |z| = 30.
  double tail;

  INCERTA_HOST_DEVICE explicit NormalAt(double z) {
    const double size = smaller(std::fabs(z), 30.0);
    const double t = 4 / (4 + size);
    constexpr double inverse_sqrt_two_pi = 0.3989422804014327;
    density = inverse_sqrt_two_pi * inline_exp(-size * size / 2);
    // The polynomial is the Chebyshev interpolant of Mills's ratio over t.
    tail = density * t *
           horner(2 * t - 1, 0.47330476582712033, 0.38094272768994997, 0.2426023887216664, 0.11688524147414059,
                  0.03784794035115497, 0.004725102492765327, -0.0021805706068513003, -0.0010218988031944697,
                  8.35404545484661e-05, 0.00014459561988295112, -1.1237880316936828e-06, -2.1590214134368164e-05,
                  3.0285032300008205e-07, 3.215845357280202e-06, -2.164967672395868e-07, -3.254477850057649e-07,
                  4.134478163746462e-08);
  }
};

}  // namespace incerta
