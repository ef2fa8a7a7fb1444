#pragma once

// Index arithmetic for host and device code.

#include "incerta/view.hpp"

namespace incerta {

INCERTA_HOST_DEVICE constexpr Index ceil_div(Index count, Index step) { return (count + step - 1) / step; }
INCERTA_HOST_DEVICE constexpr Index round_up(Index count, Index step) { return ceil_div(count, step) * step; }

// std::min and std::max are host functions.
template <class T>
INCERTA_HOST_DEVICE constexpr T smaller(T a, T b) {
  return b < a ? b : a;
}
template <class T>
INCERTA_HOST_DEVICE constexpr T larger(T a, T b) {
  return a < b ? b : a;
}

/// The place of the highest set bit, from 0. There must be one.
INCERTA_HOST_DEVICE inline int highest_bit(std::uint64_t bits) {
#ifdef __CUDA_ARCH__
  return 63 - __clzll(static_cast<long long>(bits));
#else
  return 63 - __builtin_clzll(bits);
#endif
}

/// Piece `index` of `total` things cut into pieces of `length`.
INCERTA_HOST_DEVICE constexpr Range piece_of(Index total, Index length, Index index) {
  return {index * length, smaller(length, total - index * length)};
}

/// The first index in [0, count) for which `holds` is false, given that it is true only on a prefix.
template <class Predicate>
INCERTA_HOST_DEVICE Index first_failing(Index count, const Predicate& holds) {
  Index low = 0;
  while (low < count) {
    const Index middle = low + (count - low) / 2;
    if (holds(middle)) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

}  // namespace incerta
