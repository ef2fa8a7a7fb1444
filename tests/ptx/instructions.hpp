#pragma once

// The instruction set, by family. Each function takes an instruction whose operands are filled in, and gives it a
// handler if its mnemonic is of that family. The meanings are those of NVIDIA's PTX ISA, version 9.0.

#include <utility>

#include "tests/ptx/warp.hpp"

namespace ptx {

Handler decode_move(Mnemonic& mnemonic, Instruction& instruction);
Handler decode_comparison(Mnemonic& mnemonic, Instruction& instruction);
Handler decode_integer(Mnemonic& mnemonic, Instruction& instruction);
Handler decode_floating(Mnemonic& mnemonic, Instruction& instruction);
Handler decode_conversion(Mnemonic& mnemonic, Instruction& instruction);
Handler decode_access(Mnemonic& mnemonic, Instruction& instruction);
Handler decode_collective(Mnemonic& mnemonic, Instruction& instruction);
Handler decode_matrix(Mnemonic& mnemonic, Instruction& instruction);
Handler decode_barrier(Mnemonic& mnemonic, Instruction& instruction);

/// d = a * b + c with one rounding, and with either term negated.
Handler fused_multiply_add(Type type, bool negates_product, bool negates_addend);

template <auto Function, class Result, class... Inputs>
void apply_to_lanes(Result (*)(Inputs...), Warp& warp, const Instruction& instruction, Mask active) {
  [&]<std::size_t... Input>(std::index_sequence<Input...>) {
    const std::tuple inputs{warp.lanes<Inputs>(instruction.operands[1 + Input])...};
    const auto result_of = [&](int lane) { return Function(static_cast<Inputs>(std::get<Input>(inputs)[lane])...); };
    if constexpr (std::is_same_v<Result, bool>) {
      Mask results = 0;
      for (int lane = 0; lane < warp_size; ++lane) results |= lane_bit[lane] & -static_cast<Mask>(result_of(lane));
      warp.write_predicate(instruction.operands[0], active, results);
    } else {
      Lanes<Stored<Result>> results;
      for (int lane = 0; lane < warp_size; ++lane) results[lane] = result_of(lane);
      warp.write(instruction.operands[0], active, results);
    }
  }
  (std::index_sequence_for<Inputs...>());
}

/// The handler of `d = Function(a, ...)`. Inactive lanes are computed too, so that the loop runs in vectors.
template <auto Function>
void elementwise(Warp& warp, const Instruction& instruction, Mask active) {
  apply_to_lanes<Function>(+Function, warp, instruction, active);
}

/// Returns `choose(T())`, where T is the C++ integer for `type`; or null if there is none.
template <class Choose>
Handler for_integer_type(Type type, const Choose& choose) {
  if (type.is_real()) return nullptr;
  if (type.bits == 16) return type.is_signed() ? choose(std::int16_t{0}) : choose(std::uint16_t{0});
  if (type.bits == 32) return type.is_signed() ? choose(std::int32_t{0}) : choose(std::uint32_t{0});
  if (type.bits == 64) return type.is_signed() ? choose(std::int64_t{0}) : choose(std::uint64_t{0});
  return nullptr;
}

template <class Choose>
Handler for_floating_type(Type type, const Choose& choose) {
  if (type.kind != Type::Kind::floating || type.bits < 32) return nullptr;
  return type.bits == 32 ? choose(float{0}) : choose(double{0});
}

}  // namespace ptx
