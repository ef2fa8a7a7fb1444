// Floating-point arithmetic. An approximate instruction gets an error up to the bound in the PTX manual, from a hash of
// its input, so a kernel that needs more accuracy than it is promised fails here too.

#include <cmath>

#include "tests/ptx/instructions.hpp"
#include "tests/ptx/rounding.hpp"

namespace ptx {
namespace {

// From -1 to 1.
double noise_of(float input) {
  std::uint64_t hash = (std::bit_cast<std::uint32_t>(input) + 1ULL) * 0x9E3779B97F4A7C15;
  hash = (hash ^ hash >> 29) * 0xBF58476D1CE4E5B9;
  return static_cast<double>(static_cast<std::int64_t>(hash)) * 0x1p-63;
}

// Powers of two stay exact, as they do in the hardware's tables. The last half unit is that of rounding to float.
float within_ulps(double exact, double ulps, float input) {
  constexpr std::uint64_t exponent_bits = 0x7FF0000000000000;
  const auto power = std::bit_cast<double>(std::bit_cast<std::uint64_t>(exact) & exponent_bits);
  if (std::fabs(exact) == power || !std::isfinite(exact)) return static_cast<float>(exact);
  return static_cast<float>(exact + (ulps - 0.5) * 0x1p-23 * power * noise_of(input));
}

float within_absolute(double exact, double bound, float input) {
  const bool is_exact = exact == 0 || std::fabs(exact) == 1;
  return static_cast<float>(is_exact ? exact : exact + bound * noise_of(input));
}

float approximate_exp2(float a) { return within_ulps(std::exp2(double{a}), 2, a); }
float approximate_reciprocal(float a) { return within_ulps(1 / double{a}, 1, a); }
float approximate_sqrt(float a) { return within_ulps(std::sqrt(double{a}), 1, a); }
float approximate_rsqrt(float a) { return within_ulps(1 / std::sqrt(double{a}), 1, a); }
float approximate_sin(float a) { return within_absolute(std::sin(double{a}), 0x1p-21, a); }
float approximate_cos(float a) { return within_absolute(std::cos(double{a}), 0x1p-21, a); }
float approximate_tanh(float a) { return std::clamp(within_ulps(std::tanh(double{a}), 0x1p12, a), -1.0F, 1.0F); }
float full_range_quotient(float a, float b) { return within_ulps(double{a} / b, 2, b); }

float approximate_log2(float a) {
  const double exact = std::log2(double{a});
  return a > 0.5F && a < 2 ? within_absolute(exact, 0x1.cp-23, a) : within_ulps(exact, 2, a);
}

// A divisor above 2^126 gives 0.
float approximate_quotient(float a, float b) { return a * flush_subnormal(approximate_reciprocal(b)); }

// The approximate instructions on doubles read and write only the upper 32 bits.
double upper_word(double a) { return std::bit_cast<double>(std::bit_cast<std::uint64_t>(a) >> 32 << 32); }

// A NaN loses to a number, and -0 is less than +0.
template <class T, bool Greater, bool PropagatesNan>
T extreme(T a, T b) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  const auto a_bits = std::bit_cast<Bits>(a);
  const auto b_bits = std::bit_cast<Bits>(b);
  const T tie = std::bit_cast<T>(Greater ? a_bits & b_bits : a_bits | b_bits);
  const T winner = a == b ? tie : (Greater ? a > b : a < b) ? a : b;
  if (PropagatesNan) return std::isnan(a) ? a : winner;
  return std::isnan(b) ? a : winner;
}

template <auto Function, class T, class... Inputs>
void apply_with_modifiers(T (*)(Inputs...), Warp& warp, const Instruction& instruction, Mask active) {
  const auto flush = [&](T x) { return instruction.flushes_subnormals ? flush_subnormal(x) : x; };
  const RoundingMode mode(instruction.rounding);
  Lanes<T> results{};
  [&]<std::size_t... Input>(std::index_sequence<Input...>) {
    for_each_lane(active, [&](int lane) {
      const T result = flush(Function(flush(warp.lanes<T>(instruction.operands[1 + Input])[lane])...));
      results[lane] = instruction.saturates ? saturate(result) : result;
    });
  }
  (std::index_sequence_for<Inputs...>());
  warp.write(instruction.operands[0], active, results);
}

// A lane at a time, for the costly functions and for any instruction with modifiers.
template <auto Function>
void lane_by_lane(Warp& warp, const Instruction& instruction, Mask active) {
  apply_with_modifiers<Function>(+Function, warp, instruction, active);
}

bool is_plain(const Instruction& instruction) {
  return instruction.rounding == FE_TONEAREST && !instruction.flushes_subnormals && !instruction.saturates;
}

template <auto Function>
Handler handler_of(const Instruction& instruction) {
  return is_plain(instruction) ? elementwise<Function> : lane_by_lane<Function>;
}

Handler decode_approximate(const Mnemonic& mnemonic, const Instruction& instruction) {
  if (instruction.type.is_double()) {
    if (!instruction.flushes_subnormals) {
      return mnemonic.is("rsqrt") ? lane_by_lane<[](double a) { return 1 / std::sqrt(a); }> : nullptr;
    }
    if (mnemonic.is("rcp")) return lane_by_lane<[](double a) { return upper_word(1 / upper_word(a)); }>;
    if (mnemonic.is("rsqrt")) return lane_by_lane<[](double a) { return upper_word(1 / std::sqrt(upper_word(a))); }>;
    return nullptr;
  }
  if (mnemonic.is("ex2")) return lane_by_lane<approximate_exp2>;
  if (mnemonic.is("lg2")) return lane_by_lane<approximate_log2>;
  if (mnemonic.is("rcp")) return lane_by_lane<approximate_reciprocal>;
  if (mnemonic.is("div")) return lane_by_lane<approximate_quotient>;
  if (mnemonic.is("sqrt")) return lane_by_lane<approximate_sqrt>;
  if (mnemonic.is("rsqrt")) return lane_by_lane<approximate_rsqrt>;
  if (mnemonic.is("sin")) return lane_by_lane<approximate_sin>;
  if (mnemonic.is("cos")) return lane_by_lane<approximate_cos>;
  if (mnemonic.is("tanh")) return lane_by_lane<approximate_tanh>;
  return nullptr;
}

template <class T, bool Greater>
Handler decode_extreme(Mnemonic& mnemonic, const Instruction& instruction) {
  if (instruction.operand_count != 3) return nullptr;
  if (mnemonic.take("NaN")) return handler_of<extreme<T, Greater, true>>(instruction);
  return handler_of<extreme<T, Greater, false>>(instruction);
}

template <class T>
Handler decode_arithmetic(Mnemonic& mnemonic, const Instruction& in) {
  if (mnemonic.take("approx")) return decode_approximate(mnemonic, in);
  if (mnemonic.is("div") && mnemonic.take("full")) return lane_by_lane<full_range_quotient>;
  if (mnemonic.is("add")) return handler_of<[](T a, T b) { return a + b; }>(in);
  if (mnemonic.is("sub")) return handler_of<[](T a, T b) { return a - b; }>(in);
  if (mnemonic.is("mul")) return handler_of<[](T a, T b) { return a * b; }>(in);
  if (mnemonic.is("div")) return handler_of<[](T a, T b) { return a / b; }>(in);
  if (mnemonic.is("fma") || mnemonic.is("mad")) return handler_of<[](T a, T b, T c) { return std::fma(a, b, c); }>(in);
  if (mnemonic.is("rcp")) return handler_of<[](T a) { return 1 / a; }>(in);
  if (mnemonic.is("sqrt")) return handler_of<[](T a) { return std::sqrt(a); }>(in);
  if (mnemonic.is("abs")) return handler_of<[](T a) { return std::fabs(a); }>(in);
  if (mnemonic.is("neg")) return handler_of<[](T a) { return -a; }>(in);
  if (mnemonic.is("copysign")) return elementwise<[](T sign, T size) { return std::copysign(size, sign); }>;
  if (mnemonic.is("min")) return decode_extreme<T, false>(mnemonic, in);
  if (mnemonic.is("max")) return decode_extreme<T, true>(mnemonic, in);
  return nullptr;
}

}  // namespace

Handler decode_floating(Mnemonic& mnemonic, Instruction& instruction) {
  if (!instruction.type.is_real()) return nullptr;
  if (take_rounding(mnemonic, instruction).empty() && is_plain(instruction)) {
    if (mnemonic.is("mul")) instruction.fusible = Instruction::Fusible::product;
    if (mnemonic.is("add")) instruction.fusible = Instruction::Fusible::sum;
    if (mnemonic.is("sub")) instruction.fusible = Instruction::Fusible::difference;
  }
  const bool changes_sign_only = mnemonic.is("abs") || mnemonic.is("neg") || mnemonic.is("copysign");
  instruction.is_fp64 = instruction.type.is_double() && !changes_sign_only;
  return for_floating_type(instruction.type, [&]<class T>(T) { return decode_arithmetic<T>(mnemonic, instruction); });
}

Handler fused_multiply_add(Type type, bool negates_product, bool negates_addend) {
  return for_floating_type(type, [&]<class T>(T) -> Handler {
    if (negates_product) return elementwise<[](T a, T b, T c) { return std::fma(-a, b, c); }>;
    if (negates_addend) return elementwise<[](T a, T b, T c) { return std::fma(a, b, -c); }>;
    return elementwise<[](T a, T b, T c) { return std::fma(a, b, c); }>;
  });
}

}  // namespace ptx
