#pragma once

#include <algorithm>
#include <bit>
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
  for (int shift = 0; shift < bits; shift += digit_bits) {
    const auto digit_of = [&](const Item& item) { return key_of(item) >> shift & (digits - 1); };
    std::uint32_t next[1 << widest_digit];
    std::fill_n(next, digits, 0);
    for (Index i = 0; i < count; ++i) ++next[digit_of(items[i])];
    std::exclusive_scan(next, next + digits, next, 0U);
    for (Index i = 0; i < count; ++i) spare[next[digit_of(items[i])]++] = items[i];
    std::swap(items, spare);
  }
  return items;
}

/// As `radix_sort`, but by comparisons, with no branch to mispredict. It is faster for a few hundred items.
template <class Item, class KeyOf>
Item* merge_sort(Item* items, Item* spare, Index count, const KeyOf& key_of) {
  for (Index length = 1; length < count; length *= 2) {
    for (Index first = 0; first < count; first += 2 * length) {
      const Item* left = items + first;
      const Item* const middle = items + smaller(first + length, count);
      const Item* right = middle;
      const Item* const end = items + smaller(first + 2 * length, count);
      Item* to = spare + first;
      while (left < middle && right < end) {
        const Index from_right = key_of(*right) < key_of(*left) ? 1 : 0;
        *to++ = left[(right - left) & -from_right];
        right += from_right;
        left += 1 - from_right;
      }
      while (left < middle) *to++ = *left++;
      while (right < end) *to++ = *right++;
    }
    std::swap(items, spare);
  }
  return items;
}

/// As `radix_sort`, for whole 64-bit keys. Their leading bits settle nearly all of the order, in half of the passes.
template <class Item, class KeyOf>
Item* sort_by_key(Item* items, Item* spare, Index count, const KeyOf& key_of) {
  constexpr int leading_bits = 33;
  constexpr Index least_radix_count = 1000;
  if (count < least_radix_count) return merge_sort(items, spare, count, key_of);
  std::uint64_t least = UINT64_MAX;
  std::uint64_t greatest = 0;
  for (Index i = 0; i < count; ++i) {
    least = std::min(least, key_of(items[i]));
    greatest = std::max(greatest, key_of(items[i]));
  }
  const int shift = std::max(0, static_cast<int>(std::bit_width(greatest - least)) - leading_bits);
  const auto leading = [&](const Item& item) { return (key_of(item) - least) >> shift; };
  if (radix_sort(items, spare, count, leading_bits, leading) != items) std::swap(items, spare);
  for (Index first = 0, end = 0; first < count && shift > 0; first = end) {
    while (end < count && leading(items[end]) == leading(items[first])) ++end;
    if (end - first > 1 && sort_by_key(items + first, spare + first, end - first, key_of) != items + first)
      std::copy(spare + first, spare + end, items + first);
  }
  return items;
}

}  // namespace incerta
