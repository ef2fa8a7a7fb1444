#pragma once

// Sorts and scans of integers. They are exact, so unlike floating-point scans they give the same bits on every run.

#include <cstdint>
#include <numeric>

#include "kernels/core/backend.hpp"

namespace incerta {

inline void inclusive_sum(Cpu /*cpu*/, Index* values, Index count) { std::partial_sum(values, values + count, values); }
void inclusive_sum(Cuda cuda, Index* values, Index count);

/// Sorts by the low `bits` of the keys. A radix sort takes a pass for every eight or so.
void sort(Cuda cuda, std::uint64_t* keys, Index count, int bits);
/// Also writes where each key came from to `order`. Equal keys keep their order.
void sort_with_order(Cuda cuda, std::uint64_t* keys, Index* order, Index count, int bits = 64);

}  // namespace incerta
