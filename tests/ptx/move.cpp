// Moves, selections, and the logic of predicates.

#include <functional>

#include "tests/ptx/instructions.hpp"

namespace ptx {
namespace {

template <class T>
T identity(T a) {
  return a;
}

// mov.b64 d, {a, b}
void pack(Warp& warp, const Instruction& instruction, Mask active) {
  const int parts = instruction.operand_count - 1;
  const int bits = instruction.type.bits / parts;
  const std::uint32_t kept = all_lanes >> (32 - bits);
  Lanes<std::uint64_t> whole{};
  for (int part = 0; part < parts; ++part) {
    const auto* values = warp.lanes<std::uint32_t>(instruction.operands[1 + part]);
    for (int lane = 0; lane < warp_size; ++lane) whole[lane] |= std::uint64_t{values[lane] & kept} << (part * bits);
  }
  warp.write_bits(instruction.operands[0], active, whole);
}

// mov.b64 {a, b}, d
void unpack(Warp& warp, const Instruction& instruction, Mask active) {
  const int bits = instruction.type.bits / instruction.output_count;
  const Lanes<std::uint64_t> whole = warp.read_bits(instruction.last_operand());
  for (int part = 0; part < instruction.output_count; ++part) {
    Lanes<std::uint32_t> values;
    for (int lane = 0; lane < warp_size; ++lane) values[lane] = whole[lane] >> (part * bits);
    warp.write(instruction.operands[part], active, values);
  }
}

template <class T>
void select(Warp& warp, const Instruction& instruction, Mask active) {
  const T* a = warp.lanes<T>(instruction.operands[1]);
  const T* b = warp.lanes<T>(instruction.operands[2]);
  const Mask takes_a = warp.predicate(instruction.operands[3]);
  Lanes<T> results;
  for (int lane = 0; lane < warp_size; ++lane) {
    const T first = a[lane];
    const T second = b[lane];
    results[lane] = (takes_a & lane_bit[lane]) != 0 ? first : second;
  }
  warp.write(instruction.operands[0], active, results);
}

template <class Operation>
void combine_predicates(Warp& warp, const Instruction& instruction, Mask active) {
  const Mask a = warp.predicate(instruction.operands[1]);
  if constexpr (std::is_invocable_v<Operation, Mask>) {
    warp.write_predicate(instruction.operands[0], active, Operation()(a));
  } else {
    warp.write_predicate(instruction.operands[0], active, Operation()(a, warp.predicate(instruction.operands[2])));
  }
}

Handler decode_predicate_logic(const Mnemonic& mnemonic) {
  if (mnemonic.is("mov")) return combine_predicates<std::identity>;
  if (mnemonic.is("not")) return combine_predicates<std::bit_not<>>;
  if (mnemonic.is("and")) return combine_predicates<std::bit_and<>>;
  if (mnemonic.is("or")) return combine_predicates<std::bit_or<>>;
  if (mnemonic.is("xor")) return combine_predicates<std::bit_xor<>>;
  return nullptr;
}

}  // namespace

Handler decode_move(Mnemonic& mnemonic, Instruction& instruction) {
  if (mnemonic.is("mov")) instruction.is_counted = false;
  if (instruction.type.kind == Type::Kind::predicate) return decode_predicate_logic(mnemonic);
  const bool is_wide = instruction.type.bits == 64;
  if (mnemonic.is("selp")) return is_wide ? select<std::uint64_t> : select<std::uint32_t>;
  if (!mnemonic.is("mov")) return nullptr;
  if (instruction.output_count > 1) return unpack;
  if (instruction.operand_count > 2) return pack;
  return is_wide ? elementwise<identity<std::uint64_t>> : elementwise<identity<std::uint32_t>>;
}

}  // namespace ptx
