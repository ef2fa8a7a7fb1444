// Integer arithmetic, shifts and bit fields.

#include <algorithm>
#include <bit>
#include <climits>

#include "tests/ptx/instructions.hpp"

namespace ptx {
namespace {

using U32 = std::uint32_t;
using U64 = std::uint64_t;

template <class T>
constexpr U32 bit_count = CHAR_BIT * sizeof(T);

// C++ leaves signed overflow undefined and promotes short types to int, so wrapping arithmetic is done in this type.
template <class T>
using Wrapping = std::conditional_t<sizeof(T) == 8, U64, U32>;

template <class T>
using DoubleWidth =
    std::conditional_t<std::is_signed_v<T>,
                       std::conditional_t<sizeof(T) == 2, int, std::conditional_t<sizeof(T) == 4, long, __int128_t>>,
                       std::conditional_t<sizeof(T) == 2, U32, std::conditional_t<sizeof(T) == 4, U64, __uint128_t>>>;

template <class T>
DoubleWidth<T> wide_product(T a, T b) {
  return DoubleWidth<T>{a} * b;
}

template <class T>
T high_product(T a, T b) {
  return static_cast<T>(wide_product(a, b) >> bit_count<T>);
}

// Dividing by zero gives an unspecified value on a GPU, and must not trap here.
template <class T>
T quotient(T a, T b) {
  if (b == 0) return static_cast<T>(-1);
  if (std::is_signed_v<T> && b == static_cast<T>(-1)) return static_cast<T>(-static_cast<Wrapping<T>>(a));
  return a / b;
}

template <class T>
T remainder(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(quotient(a, b)) * b);
}

template <class T>
T shift_right(T a, U32 count) {
  if constexpr (std::is_signed_v<T>) return a >> std::min(count, bit_count<T> - 1);
  return count < bit_count<T> ? a >> count : 0;
}

constexpr U64 low_bits(U32 count) { return count >= 64 ? ~U64{0} : (U64{1} << count) - 1; }

// bfe. A signed field is extended with its top bit, or with the value's if the field runs past it.
template <class T>
T extract_field(T a, U32 position, U32 length) {
  length &= 0xFF;
  const U64 field = static_cast<U64>(shift_right(a, position & 0xFF)) & low_bits(length);
  if (!std::is_signed_v<T> || length == 0 || length >= 64) return static_cast<T>(field);
  return static_cast<T>(field >> (length - 1) != 0 ? field | ~low_bits(length) : field);
}

template <class T>
T insert_field(T field, T into, U32 position, U32 length) {
  position &= 0xFF;
  if (position >= bit_count<T>) return into;
  const U64 mask = low_bits(length & 0xFF) << position;
  return static_cast<T>((into & ~mask) | (static_cast<U64>(field) << position & mask));
}

// bfind: the highest bit that is not a sign bit, or all ones if there is none.
template <class T, bool AsShift>
U32 find_highest_bit(T a) {
  const auto magnitude = static_cast<std::make_unsigned_t<T>>(std::cmp_less(a, 0) ? ~a : a);
  if (magnitude == 0) return ~U32{0};
  return AsShift ? std::countl_zero(magnitude) : std::bit_width(magnitude) - 1;
}

template <class T>
T reverse_bits(T a) {
  U64 reversed = 0;
  for (U32 bit = 0; bit < bit_count<T>; ++bit) reversed = reversed << 1 | (a >> bit & 1);
  return static_cast<T>(reversed);
}

// prmt: each nibble of `selector` picks a byte of {b, a}, or with its top bit that byte's sign.
U32 permute_bytes(U32 a, U32 b, U32 selector) {
  const U64 bytes = U64{b} << 32 | a;
  U32 result = 0;
  for (int place = 0; place < 4; ++place) {
    const U32 nibble = selector >> 4 * place;
    const U32 byte = bytes >> 8 * (nibble & 7) & 0xFF;
    result |= ((nibble & 8) != 0 ? (byte >> 7) * 0xFF : byte) << 8 * place;
  }
  return result;
}

template <bool Left, bool Clamps>
U32 funnel_shift(U32 low, U32 high, U32 count) {
  count = Clamps ? std::min(count, 32U) : count % 32;
  const U64 both = U64{high} << 32 | low;
  return Left ? both << count >> 32 : both >> count;
}

// lop3: bit 4a + 2b + c of `table` is the result for those bits.
U32 look_up_logic(U32 a, U32 b, U32 c, U32 table) {
  U32 result = 0;
  for (int row = 0; row < 8; ++row) {
    const U32 matches = ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
    result |= (table >> row & 1) != 0 ? matches : 0;
  }
  return result;
}

enum class CarryOperation : std::uint8_t { add, subtract, multiply_add_low, multiply_add_high };

// The extended-precision instructions: add.cc, addc, sub.cc, subc, mad.cc and madc.
template <class T, CarryOperation Operation, bool TakesCarry, bool SetsCarry>
void with_carry(Warp& warp, const Instruction& instruction, Mask active) {
  const T* a = warp.lanes<T>(instruction.operands[1]);
  const T* b = warp.lanes<T>(instruction.operands[2]);
  const T* addend = warp.lanes<T>(instruction.last_operand());
  Lanes<T> results{};
  Mask carries = 0;
  for_each_lane(active, [&](int lane) {
    __uint128_t first = a[lane];
    if (Operation == CarryOperation::multiply_add_low) first = static_cast<T>(a[lane] * b[lane]);
    if (Operation == CarryOperation::multiply_add_high) first = high_product(a[lane], b[lane]);
    const __uint128_t second = __uint128_t{addend[lane]} + (TakesCarry ? warp.carry >> lane & 1 : 0);
    const __uint128_t total = Operation == CarryOperation::subtract ? first - second : first + second;
    results[lane] = static_cast<T>(total);
    carries |= static_cast<Mask>(total >> bit_count<T> & 1) << lane;
  });
  warp.write(instruction.operands[0], active, results);
  if (SetsCarry) warp.carry = (warp.carry & ~active) | carries;
}

template <class T, bool TakesCarry, bool SetsCarry>
Handler decode_with_carry(Mnemonic& mnemonic) {
  using enum CarryOperation;
  const std::string_view opcode = mnemonic.opcode().substr(0, 3);
  if (opcode == "add") return with_carry<T, add, TakesCarry, SetsCarry>;
  if (opcode == "sub") return with_carry<T, subtract, TakesCarry, SetsCarry>;
  if (opcode != "mad") return nullptr;
  if (mnemonic.take("lo")) return with_carry<T, multiply_add_low, TakesCarry, SetsCarry>;
  const bool is_unsigned_high = mnemonic.take("hi") && !mnemonic.type().is_signed();
  return is_unsigned_high ? with_carry<T, multiply_add_high, TakesCarry, SetsCarry> : nullptr;
}

// The instructions that are the same for signed and unsigned values. Bits above a short type's are ignored by readers.
template <class T>
Handler decode_signless(Mnemonic& mnemonic) {
  const bool sets_carry = mnemonic.take("cc");
  if (mnemonic.is("addc") || mnemonic.is("subc") || mnemonic.is("madc")) {
    return sets_carry ? decode_with_carry<T, true, true>(mnemonic) : decode_with_carry<T, true, false>(mnemonic);
  }
  if (sets_carry) return decode_with_carry<T, false, true>(mnemonic);
  if (mnemonic.is("add")) return elementwise<[](T a, T b) { return a + b; }>;
  if (mnemonic.is("sub")) return elementwise<[](T a, T b) { return a - b; }>;
  if (mnemonic.is("neg")) return elementwise<[](T a) { return -a; }>;
  if (mnemonic.is("mul") && mnemonic.take("lo")) return elementwise<[](T a, T b) { return a * b; }>;
  if (mnemonic.is("mad") && mnemonic.take("lo")) return elementwise<[](T a, T b, T c) { return a * b + c; }>;
  if (mnemonic.is("and")) return elementwise<[](T a, T b) { return a & b; }>;
  if (mnemonic.is("or")) return elementwise<[](T a, T b) { return a | b; }>;
  if (mnemonic.is("xor")) return elementwise<[](T a, T b) { return a ^ b; }>;
  if (mnemonic.is("not")) return elementwise<[](T a) { return ~a; }>;
  if (mnemonic.is("shl")) return elementwise<[](T a, U32 count) { return count < bit_count<T> ? a << count : 0; }>;
  if (mnemonic.is("popc")) return elementwise<[](T a) { return std::popcount(a); }>;
  if (mnemonic.is("clz")) return elementwise<[](T a) { return std::countl_zero(a); }>;
  if (mnemonic.is("brev")) return elementwise<reverse_bits<T>>;
  if (mnemonic.is("bfi")) return elementwise<insert_field<T>>;
  return nullptr;
}

template <class T>
Handler decode_signed_or_unsigned(Mnemonic& mnemonic) {
  using W = Wrapping<T>;
  if (mnemonic.is("min")) return elementwise<[](T a, T b) { return a < b ? a : b; }>;
  if (mnemonic.is("max")) return elementwise<[](T a, T b) { return b < a ? a : b; }>;
  if (mnemonic.is("abs")) return elementwise<[](T a) { return std::cmp_less(a, 0) ? -W(a) : W(a); }>;
  if (mnemonic.is("div")) return elementwise<quotient<T>>;
  if (mnemonic.is("rem")) return elementwise<remainder<T>>;
  if (mnemonic.is("shr")) return elementwise<shift_right<T>>;
  if (mnemonic.is("bfe")) return elementwise<extract_field<T>>;
  if (mnemonic.is("bfind")) {
    return mnemonic.take("shiftamt") ? elementwise<find_highest_bit<T, true>> : elementwise<find_highest_bit<T, false>>;
  }
  if (mnemonic.is("mul") && mnemonic.take("hi")) return elementwise<high_product<T>>;
  if (mnemonic.is("mad") && mnemonic.take("hi")) {
    return elementwise<[](T a, T b, W c) { return W(high_product(a, b)) + c; }>;
  }
  if constexpr (sizeof(T) < 8) {
    using Sum = Wrapping<DoubleWidth<T>>;
    if (mnemonic.is("mul") && mnemonic.take("wide")) return elementwise<wide_product<T>>;
    if (mnemonic.is("mad") && mnemonic.take("wide")) {
      return elementwise<[](T a, T b, Sum c) { return Sum(wide_product(a, b)) + c; }>;
    }
  }
  return nullptr;
}

Handler decode_32_bits_only(Mnemonic& mnemonic) {
  if (mnemonic.is("prmt")) return elementwise<permute_bytes>;
  if (mnemonic.is("lop3")) return elementwise<look_up_logic>;
  if (mnemonic.is("bmsk") && mnemonic.take("clamp")) {
    return elementwise<[](U32 position, U32 length) { return U32(low_bits(length) << std::min(position, 32U)); }>;
  }
  if (!mnemonic.is("shf")) return nullptr;
  const bool clamps = mnemonic.take_one_of({"clamp", "wrap"}) == "clamp";
  if (mnemonic.take_one_of({"l", "r"}) == "l") {
    return clamps ? elementwise<funnel_shift<true, true>> : elementwise<funnel_shift<true, false>>;
  }
  return clamps ? elementwise<funnel_shift<false, true>> : elementwise<funnel_shift<false, false>>;
}

}  // namespace

Handler decode_integer(Mnemonic& mnemonic, Instruction& instruction) {
  return for_integer_type(instruction.type, [&]<class T>(T) {
    if (const Handler handler = decode_signless<Wrapping<T>>(mnemonic)) return handler;
    if (const Handler handler = decode_signed_or_unsigned<T>(mnemonic)) return handler;
    return decode_32_bits_only(mnemonic);
  });
}

}  // namespace ptx
