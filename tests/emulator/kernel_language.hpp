#pragma once

// Included ahead of every .cu file, so that g++ compiles it unchanged.

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): these are CUDA's names.

#define INCERTA_EMULATED_KERNELS 1
#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_CPP

// The tag enters each variable's section name, by which shared_memory.ld gathers them.
#define __shared__ static __attribute__((abi_tag("emulated_shared")))
#define __launch_bounds__(...)
#define __grid_constant__

#include <cuda_runtime.h>

#include <cmath>
#include <cstring>

#include "emulator.hpp"

#define threadIdx (static_cast<const uint3&>(::emulator::position.thread))
#define blockIdx (static_cast<const uint3&>(::emulator::position.block))
#define blockDim (static_cast<const dim3&>(::emulator::position.block_size))
#define gridDim (static_cast<const dim3&>(::emulator::position.grid_size))

inline void __syncthreads(int line = __builtin_LINE()) { emulator::meet_block(line); }

inline void __syncwarp(unsigned mask = ~0U, int line = __builtin_LINE()) {
  emulator::meet_warp(emulator::WarpOperation::barrier, mask, 0, 0, line);
}

inline unsigned __ballot_sync(unsigned mask, int predicate, int line = __builtin_LINE()) {
  return static_cast<unsigned>(
      emulator::meet_warp(emulator::WarpOperation::ballot, mask, predicate != 0 ? 1 : 0, 0, line));
}

inline int __any_sync(unsigned mask, int predicate, int line = __builtin_LINE()) {
  return __ballot_sync(mask, predicate, line) != 0 ? 1 : 0;
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int distance, int line = __builtin_LINE()) {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8);
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = emulator::meet_warp(emulator::WarpOperation::shuffle, mask, bits, emulator::position.lane ^ distance, line);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

/// Integers only: the order of floating-point atomics would change a result from run to run.
template <class T>
T atomicAdd(T* address, T amount) {
  return __atomic_fetch_add(address, amount, __ATOMIC_RELAXED);
}

template <class T>
T __ldg(const T* address) {
  return *address;
}
template <class T>
T __ldcs(const T* address) {
  return *address;
}

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline float __fdividef(float a, float b) { return a / b; }
// glibc declares these two names, but does not define them.
#define __expf expf
#define __logf logf

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
