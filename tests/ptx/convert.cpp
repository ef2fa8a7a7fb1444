// cvt.

#include <cmath>

#include "tests/ptx/instructions.hpp"
#include "tests/ptx/real_formats.hpp"
#include "tests/ptx/rounding.hpp"

namespace ptx {
namespace {

constexpr Type f32{Type::Kind::floating, 32};
constexpr Type f64{Type::Kind::floating, 64};

void integer_to_integer(Warp& warp, const Instruction& instruction, Mask active) {
  const Type from = instruction.source_type;
  const Type to = instruction.type;
  Lanes<std::uint64_t> values = warp.read_bits(instruction.operands[1]);
  for (std::uint64_t& value : values) value = extend(value, from);
  for (std::uint64_t& value : values) value = extend(value, to);
  warp.write_bits(instruction.operands[0], active, values);
}

// Applies `convert` to the bits of each active lane, in the instruction's rounding mode.
template <class Convert>
void convert_lanes(Warp& warp, const Instruction& instruction, Mask active, const Convert& convert) {
  Lanes<std::uint64_t> values = warp.read_bits(instruction.operands[1]);
  const RoundingMode mode(instruction.rounding);
  for_each_lane(active, [&](int lane) { values[lane] = convert(values[lane]); });
  warp.write_bits(instruction.operands[0], active, values);
}

// Straight to T, since going through double would round twice.
template <class T>
void integer_to_real(Warp& warp, const Instruction& instruction, Mask active) {
  convert_lanes(warp, instruction, active, [&](std::uint64_t bits) {
    bits = extend(bits, instruction.source_type);
    const T value = instruction.source_type.is_signed() ? static_cast<T>(static_cast<std::int64_t>(bits)) : bits;
    return bits_of(value, instruction.type);
  });
}

double source_value(const Instruction& instruction, std::uint64_t bits) {
  if (instruction.flushes_subnormals && instruction.source_type == f32) return flush_subnormal(float_of_bits(bits));
  return value_of(bits, instruction.source_type);
}

// Values out of range saturate. NaN gives 0, or only the top bit where either type has 64 bits.
void real_to_integer(Warp& warp, const Instruction& instruction, Mask active) {
  const Type to = instruction.type;
  const int magnitude_bits = to.bits - (to.is_signed() ? 1 : 0);
  const std::uint64_t greatest = ~std::uint64_t{0} >> (64 - magnitude_bits);
  const double limit = std::ldexp(1, magnitude_bits);
  const bool has_64_bits = to.bits == 64 || instruction.source_type.bits == 64;
  convert_lanes(warp, instruction, active, [&](std::uint64_t bits) -> std::uint64_t {
    const double value = std::nearbyint(source_value(instruction, bits));
    if (std::isnan(value)) return has_64_bits ? extend(std::uint64_t{1} << (to.bits - 1), to) : 0;
    if (value >= limit) return greatest;
    if (value >= 0) return static_cast<std::uint64_t>(value);
    return to.is_signed() ? static_cast<std::int64_t>(std::max(value, -limit)) : 0;
  });
}

template <bool ToWholeNumber>
void real_to_real(Warp& warp, const Instruction& instruction, Mask active) {
  convert_lanes(warp, instruction, active, [&](std::uint64_t bits) {
    double value = source_value(instruction, bits);
    if (ToWholeNumber) value = std::nearbyint(value);
    if (instruction.saturates) value = saturate(value);
    if (instruction.flushes_subnormals && instruction.type == f32) value = flush_subnormal(static_cast<float>(value));
    return bits_of(value, instruction.type);
  });
}

// cvt.rn.f16x2.f32 d, a, b, which puts a in the upper half.
template <Type::Kind Kind>
std::uint32_t to_pair(float a, float b) {
  return static_cast<std::uint32_t>(bits_of(a, {Kind, 16}) << 16 | bits_of(b, {Kind, 16}));
}

Handler decode_pair(Mnemonic& mnemonic) {
  if (mnemonic.type() != f32 || !mnemonic.take("rn")) return nullptr;
  if (mnemonic.take("f16x2")) return elementwise<to_pair<Type::Kind::floating>>;
  return mnemonic.take("bf16x2") ? elementwise<to_pair<Type::Kind::bfloat>> : nullptr;
}

}  // namespace

Handler decode_conversion(Mnemonic& mnemonic, Instruction& instruction) {
  const Type to = instruction.type;
  const Type from = instruction.source_type;
  if (!mnemonic.is("cvt")) return nullptr;
  if (instruction.operand_count == 3) return decode_pair(mnemonic);
  if (from.bits == 0) return nullptr;
  if (!to.is_real() && !from.is_real()) return integer_to_integer;

  instruction.is_fp64 = to.is_double() || from.is_double();
  if (to.kind == Type::Kind::tf32) return mnemonic.take("rna") ? real_to_real<false> : nullptr;
  const std::string_view rounding = take_rounding(mnemonic, instruction);
  if (!to.is_real()) return real_to_integer;
  if (!from.is_real()) {
    if (instruction.saturates) return nullptr;
    return to == f32 ? integer_to_real<float> : integer_to_real<double>;
  }
  if (rounding.ends_with('i')) return real_to_real<true>;
  if (instruction.rounding == FE_TONEAREST && !instruction.flushes_subnormals && !instruction.saturates) {
    if (to == f64 && from == f32) return elementwise<[](float a) { return double{a}; }>;
    if (to == f32 && from == f64) return elementwise<[](double a) { return static_cast<float>(a); }>;
  }
  return real_to_real<false>;
}

}  // namespace ptx
