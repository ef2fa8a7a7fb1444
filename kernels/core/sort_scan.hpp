#pragma once

// Sorts and scans of integers. They are exact, so unlike floating-point scans they give the same bits on every run.

#include <cstdint>
#include <numeric>

#include "kernels/core/backend.hpp"

namespace incerta {

inline void inclusive_sum(Cpu /*cpu*/, Index* values, Index count) { std::partial_sum(values, values + count, values); }
void inclusive_sum(Cuda cuda, Index* values, Index count);

void sort(Cuda cuda, std::uint64_t* keys, Index count);
/// Sorts `keys`, and writes where each came from to `order`. Equal keys keep their order.
void sort_with_order(Cuda cuda, std::uint64_t* keys, Index* order, Index count);

}  // namespace incerta
