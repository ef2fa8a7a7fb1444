#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "incerta/view.hpp"

namespace incerta::test {

/// Float16 or BFloat16 numbers, beside the values that they stand for.
template <class Half>
struct Halves {
  std::vector<Half> stored;
  std::vector<double> exact;

  /// Each value is cut to 8 significant bits, which both types hold. Those too small for a normal Float16 become 0.
  explicit Halves(const std::vector<float>& values) {
    for (const float value : values) {
      const std::uint32_t upper = std::fabs(value) < 0x1p-14F ? 0 : std::bit_cast<std::uint32_t>(value) >> 16;
      const std::uint32_t rebiased = upper == 0 ? 0 : (upper & 0x8000) | ((upper & 0x7FFF) - ((127 - 15) << 7)) << 3;
      stored.push_back({static_cast<std::uint16_t>(std::is_same_v<Half, BFloat16> ? upper : rebiased)});
      exact.push_back(std::bit_cast<float>(upper << 16));
    }
  }
};

}  // namespace incerta::test
