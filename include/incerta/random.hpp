#pragma once

#include <cmath>
#include <cstdint>

#include "incerta/attributes.hpp"

#ifdef __CUDACC__
#include <curand_philox4x32_x.h>
#endif

namespace incerta {

/// A Philox counter, or the 128 random bits that it gives.
struct PhiloxBlock {
  std::uint32_t x, y, z, w;
};

namespace philox_constants {
inline constexpr std::uint32_t multiplier_x = 0xD2511F53;
inline constexpr std::uint32_t multiplier_z = 0xCD9E8D57;
inline constexpr std::uint32_t key_step_low = 0x9E3779B9;
inline constexpr std::uint32_t key_step_high = 0xBB67AE85;
inline constexpr int rounds = 10;
}  // namespace philox_constants

/// Philox4x32-10 (Salmon et al., 2011). Device code calls cuRAND's, and the host gives the same integers.
INCERTA_HOST_DEVICE inline PhiloxBlock philox(std::uint64_t seed, PhiloxBlock counter) {
  auto key_low = static_cast<std::uint32_t>(seed);
  auto key_high = static_cast<std::uint32_t>(seed >> 32);
#ifdef __CUDA_ARCH__
  const uint4 bits = curand_Philox4x32_10({counter.x, counter.y, counter.z, counter.w}, {key_low, key_high});
  return {bits.x, bits.y, bits.z, bits.w};
#else
  for (int round = 0; round < philox_constants::rounds; ++round) {
    const std::uint64_t from_x = std::uint64_t{philox_constants::multiplier_x} * counter.x;
    const std::uint64_t from_z = std::uint64_t{philox_constants::multiplier_z} * counter.z;
    counter = {static_cast<std::uint32_t>(from_z >> 32) ^ counter.y ^ key_low, static_cast<std::uint32_t>(from_z),
               static_cast<std::uint32_t>(from_x >> 32) ^ counter.w ^ key_high, static_cast<std::uint32_t>(from_x)};
    key_low += philox_constants::key_step_low;
    key_high += philox_constants::key_step_high;
  }
  return counter;
#endif
}

/// Maps random bits to an integer in [0, bound). Each value's probability is within 2^-32 of 1 / bound.
INCERTA_HOST_DEVICE inline std::uint32_t to_below(std::uint32_t bits, std::uint32_t bound) {
  return static_cast<std::uint32_t>(std::uint64_t{bits} * bound >> 32);
}

INCERTA_HOST_DEVICE inline double to_uniform(std::uint32_t bits) { return (bits + 0.5) * 0x1p-32; }

/// Standard normal, by the Box-Muller transform.
INCERTA_HOST_DEVICE inline float to_normal(std::uint32_t for_radius, std::uint32_t for_angle) {
  const float radius = std::sqrt(-2 * std::log(static_cast<float>(to_uniform(for_radius))));
  const auto half_turns = static_cast<float>(2 * to_uniform(for_angle));
#ifdef __CUDA_ARCH__
  return radius * cospif(half_turns);
#else
  return radius * std::cos(3.14159265F * half_turns);
#endif
}

/// Random numbers that depend only on a seed and a name, never on which thread draws them.
/// Block b of the stream is `philox(seed, {b, individual, step, purpose})`.
class RandomStream {
 public:
  INCERTA_HOST_DEVICE RandomStream(std::uint64_t seed, std::uint32_t individual, std::uint32_t step = 0,
                                   std::uint32_t purpose = 0)
      : seed_(seed), counter_{0, individual, step, purpose} {}

  INCERTA_HOST_DEVICE std::uint32_t bits() {
    if (left_ == 0) {
      block_ = philox(seed_, counter_);
      left_ = 4;
      ++counter_.x;
    }
    const std::uint32_t next = block_.x;
    block_ = {block_.y, block_.z, block_.w, 0};  // Shifting, unlike indexing, keeps the block in GPU registers.
    --left_;
    return next;
  }

  /// A uniform integer in [0, bound).
  INCERTA_HOST_DEVICE std::uint32_t below(std::uint32_t bound) { return to_below(bits(), bound); }
  /// A uniform number in (0, 1).
  INCERTA_HOST_DEVICE double uniform() { return to_uniform(bits()); }
  INCERTA_HOST_DEVICE float normal() {
    const std::uint32_t first = bits();
    return to_normal(first, bits());
  }

 private:
  std::uint64_t seed_;
  PhiloxBlock counter_;
  PhiloxBlock block_{};
  int left_ = 0;
};

}  // namespace incerta
