#pragma once

// A kernel as the interpreter runs it: decoded instructions, with every call inlined.

#include <array>
#include <bit>
#include <cfenv>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tests/ptx/mnemonic.hpp"

namespace ptx {

inline constexpr int warp_size = 32;

/// A bit for each lane of a warp.
using Mask = std::uint32_t;
inline constexpr Mask all_lanes = ~Mask{0};

template <class T>
using Lanes = std::array<T, warp_size>;

inline constexpr Lanes<Mask> lane_bit = [] {
  Lanes<Mask> bits{};
  for (int lane = 0; lane < warp_size; ++lane) bits[lane] = Mask{1} << lane;
  return bits;
}();

template <class Body>
void for_each_lane(Mask lanes, const Body& body) {
  for (; lanes != 0; lanes &= lanes - 1) body(std::countr_zero(lanes));
}

/// How a register is stored: as one mask, or with 32 or 64 bits a lane.
enum class Width : std::uint8_t { predicate, narrow, wide };

struct Operand {
  /// A register's number while the kernel is decoded. After that, and for constants, an offset in bytes.
  std::uint32_t index = 0;
  Width width = Width::wide;
  bool is_constant = true;
  bool negated = false;
};

struct Warp;
struct Instruction;
using Handler = void (*)(Warp& warp, const Instruction& instruction, Mask active);

/// What the scheduler does about an instruction.
enum class Flow : std::uint8_t {
  next,
  /// It may be waiting for another warp's write, so the other warps get a turn after it.
  poll,
  /// It waits for the lanes that its last operand names.
  collective,
  branch,
  indexed_branch,
  barrier,
  exit,
};

enum class Scope : std::uint8_t { none, block, grid };

struct Instruction {
  static constexpr int max_operands = 14;

  Handler run = nullptr;
  Flow flow = Flow::next;
  /// ptxas folds moves, jumps and loads of parameters into other instructions, so they are not counted.
  bool is_counted = true;
  bool is_fp64 = false;
  bool is_guarded = false;
  Operand guard;
  std::uint8_t operand_count = 0;
  /// The operands that it writes come first.
  std::uint8_t output_count = 0;
  std::array<Operand, max_operands> operands{};

  Type type;
  Type source_type;

  // Floating point.
  int rounding = FE_TONEAREST;
  bool flushes_subnormals = false;
  bool saturates = false;
  /// A product or sum that names no rounding, which ptxas may fuse.
  enum class Fusible : std::uint8_t { no, product, sum, difference } fusible = Fusible::no;

  // Memory.
  Space space = Space::generic;
  /// Volatile or atomic, and so allowed to meet other such accesses.
  bool is_strong = false;
  /// How far it makes the thread's earlier accesses visible.
  Scope releases = Scope::none;
  /// ld.global.nc, whose cache does not see the kernel's own writes.
  bool is_noncoherent = false;
  std::int64_t offset = 0;

  /// Labels while the kernel is decoded, and then places in `Kernel::instructions`.
  std::vector<int> targets;
  std::string_view text;

  [[nodiscard]] std::span<Operand> used_operands() { return {operands.data(), operand_count}; }
  [[nodiscard]] const Operand& last_operand() const { return operands[operand_count - 1]; }
};

using SpecialValue = void (*)(const Warp& warp, Lanes<std::uint32_t>& values);

/// A register that the launch fills, such as %tid.x.
struct SpecialRegister {
  SpecialValue value;
  Operand operand;
};

struct Parameter {
  std::size_t offset;
  std::size_t bytes;
};

struct SharedVariable {
  std::size_t bytes = 0;
  /// CUB moves whole tiles through its storage, and ignores the items that were never written.
  bool may_be_read_unwritten = false;
};

struct Kernel {
  std::string name;
  int architecture = 0;
  std::int64_t max_threads = 0;
  std::vector<Instruction> instructions;
  std::vector<Parameter> parameters;
  std::vector<SpecialRegister> special_registers;
  /// Each constant fills the lanes of one entry in both widths.
  struct alignas(64) Constant {
    Lanes<std::uint32_t> narrow;
    Lanes<std::uint64_t> wide;
  };
  std::vector<Constant> constants;
  /// The first stands for the dynamic shared memory, which the launch sizes.
  std::vector<SharedVariable> shared_variables{1};
  std::size_t local_bytes = 0;
  std::size_t register_bytes = 0;

  [[nodiscard]] std::size_t parameter_bytes() const {
    return parameters.empty() ? 0 : parameters.back().offset + parameters.back().bytes;
  }
  [[nodiscard]] std::size_t static_shared_bytes() const {
    std::size_t bytes = 0;
    for (const SharedVariable& variable : shared_variables) bytes += variable.bytes;
    return bytes;
  }
};

}  // namespace ptx
