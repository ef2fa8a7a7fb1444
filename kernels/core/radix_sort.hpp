#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>

#include "kernels/core/indexing.hpp"

namespace incerta {

/// Sorts fewer than 2^32 items by the low `bits` of their keys, stably and on one thread. The items pass back and forth
/// between the two arrays, and the one that holds them in the end is returned.
template <class Item, class KeyOf>
Item* radix_sort(Item* items, Item* spare, Index count, int bits, const KeyOf& key_of) {
  constexpr int widest_digit = 11;
  const int digit_bits = static_cast<int>(ceil_div(bits, larger<Index>(1, ceil_div(bits, widest_digit))));
  const std::uint64_t digits = std::uint64_t{1} << digit_bits;
  for (int shift = 0; shift < bits; shift += digit_bits, std::swap(items, spare)) {
    const auto digit_of = [&](const Item& item) { return key_of(item) >> shift & (digits - 1); };
    std::uint32_t next[1 << widest_digit];
    std::fill_n(next, digits, 0);
    for (Index i = 0; i < count; ++i) ++next[digit_of(items[i])];
    std::exclusive_scan(next, next + digits, next, 0U);
    for (Index i = 0; i < count; ++i) spare[next[digit_of(items[i])]++] = items[i];
  }
  return items;
}

}  // namespace incerta
