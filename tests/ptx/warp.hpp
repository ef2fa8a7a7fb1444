#pragma once

// The state of a running grid, and how instructions reach their operands.

#include <vector_types.h>

#include <cstring>
#include <type_traits>
#include <vector>

#include "tests/ptx/counters.hpp"
#include "tests/ptx/kernel.hpp"
#include "tests/ptx/memory.hpp"
#include "tests/ptx/races.hpp"
#include "tests/ptx/transactions.hpp"

namespace ptx {

struct Launch {
  const Kernel* kernel = nullptr;
  dim3 blocks;
  dim3 threads;
  std::size_t dynamic_shared_bytes = 0;
  bool is_cooperative = false;
  std::vector<std::byte> parameters;

  [[nodiscard]] std::uint64_t block_count() const { return std::uint64_t{blocks.x} * blocks.y * blocks.z; }
  [[nodiscard]] std::uint64_t block_size() const { return std::uint64_t{threads.x} * threads.y * threads.z; }
};

struct Grid {
  const Launch& launch;
  GlobalMemory& memory;
  GridClock& clock;
  /// Where a cooperative launch keeps the grid's barrier, or else 0.
  Address workspace = 0;
  KernelCounts counts{};
  /// Whether memory has changed since this was last cleared. If it never does, threads that poll it wait for ever.
  bool has_stored = false;
};

struct Block;

/// What a register holds for a value of type T. Integers of 8 and 16 bits take 32.
template <class T>
using Stored = std::conditional_t<(sizeof(T) < 4), std::uint32_t, T>;

struct Warp {
  /// Lanes that are at one instruction.
  struct Path {
    enum class State : std::uint8_t { ready, awaits_lanes, at_barrier };
    int pc;
    Mask lanes;
    State state = State::ready;
  };

  Grid* grid = nullptr;
  Block* block = nullptr;
  int first_thread = 0;
  std::byte* registers = nullptr;
  const std::byte* constants = nullptr;
  Mask live = 0;
  std::vector<Path> paths;
  std::int64_t path_length = 0;
  /// The carry flag of add.cc and its kin.
  Mask carry = 0;
  WarpClock clock;

  template <class T>
  [[nodiscard]] const Stored<T>* lanes(Operand operand) const {
    constexpr std::size_t part = sizeof(T) == 8 ? offsetof(Kernel::Constant, wide) : 0;
    return reinterpret_cast<const Stored<T>*>((operand.is_constant ? constants + part : registers) + operand.index);
  }

  [[nodiscard]] Mask predicate(Operand operand) const {
    const Mask stored = *lanes<Mask>(operand);
    const Mask value = operand.is_constant && stored != 0 ? all_lanes : stored;
    return operand.negated ? ~value : value;
  }

  template <class T>
  void write(Operand operand, Mask active, const Lanes<T>& values) {
    T* const to = reinterpret_cast<T*>(registers + operand.index);
    if (active == all_lanes) {
      for (int lane = 0; lane < warp_size; ++lane) to[lane] = values[lane];
      return;
    }
    for (int lane = 0; lane < warp_size; ++lane) to[lane] = (active & lane_bit[lane]) != 0 ? values[lane] : to[lane];
  }

  void write_predicate(Operand operand, Mask active, Mask values) {
    Mask& to = *reinterpret_cast<Mask*>(registers + operand.index);
    to = (to & ~active) | (values & active);
  }

  /// For the instructions whose registers may be wider than their type: ld, st, cvt and their kin.
  [[nodiscard]] Lanes<std::uint64_t> read_bits(Operand operand) const {
    Lanes<std::uint64_t> values;
    if (operand.width == Width::wide) {
      std::copy_n(lanes<std::uint64_t>(operand), warp_size, values.begin());
    } else {
      std::copy_n(lanes<std::uint32_t>(operand), warp_size, values.begin());
    }
    return values;
  }

  void write_bits(Operand operand, Mask active, const Lanes<std::uint64_t>& values) {
    if (operand.width == Width::wide) return write(operand, active, values);
    Lanes<std::uint32_t> narrowed;
    std::copy(values.begin(), values.end(), narrowed.begin());
    write(operand, active, narrowed);
  }
};

/// Keeps the bits of `type`, and extends them with its sign or with zeros.
inline std::uint64_t extend(std::uint64_t value, Type type) {
  const int unused = 64 - type.bits;
  if (type.is_signed()) return static_cast<std::int64_t>(value << unused) >> unused;
  return value << unused >> unused;
}

struct Block {
  std::uint64_t number = 0;
  std::vector<Warp> warps;
  /// In the order of `Kernel::shared_variables`.
  std::vector<Region> shared;
  std::vector<std::byte> local;
  BlockClock clock;
  RecentSectors cache;
  /// How many threads came to the current barrier with a true predicate.
  std::uint64_t barrier_votes = 0;
};

}  // namespace ptx
