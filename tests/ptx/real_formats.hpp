#pragma once

// The bits of the floating-point types, to and from double, which holds them all exactly.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "tests/ptx/mnemonic.hpp"

namespace ptx {

inline float float_of_bits(std::uint64_t bits) { return std::bit_cast<float>(static_cast<std::uint32_t>(bits)); }

inline double value_of(std::uint64_t bits, Type type) {
  constexpr std::uint32_t tf32_bits = 0xFFFFE000;
  if (type.kind == Type::Kind::bfloat) return float_of_bits(bits << 16);
  if (type.kind == Type::Kind::tf32) return float_of_bits(bits & tf32_bits);
  if (type.bits == 16) return static_cast<double>(std::bit_cast<_Float16>(static_cast<std::uint16_t>(bits)));
  return type.bits == 32 ? float_of_bits(bits) : std::bit_cast<double>(bits);
}

/// Rounds in the host's current mode, but to tf32 always to nearest with ties away from zero.
inline std::uint64_t bits_of(double value, Type type) {
  const auto float_bits = [](double x) { return std::bit_cast<std::uint32_t>(static_cast<float>(x)); };
  if (type.kind == Type::Kind::tf32) {
    return std::isfinite(value) ? (float_bits(value) + 0x1000) & 0xFFFFE000 : float_bits(value);
  }
  if (type.kind == Type::Kind::bfloat) {
    if (!std::isnormal(value)) return float_bits(value) >> 16;
    const double unit = std::ldexp(1, std::max(std::ilogb(value), -126) - 7);
    return float_bits(std::nearbyint(value / unit) * unit) >> 16;
  }
  if (type.bits == 16) return std::bit_cast<std::uint16_t>(static_cast<_Float16>(value));
  return type.bits == 32 ? float_bits(value) : std::bit_cast<std::uint64_t>(value);
}

}  // namespace ptx
