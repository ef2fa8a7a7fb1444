// setp and testp.

#include <cmath>

#include "tests/ptx/instructions.hpp"

namespace ptx {
namespace {

template <class T>
Handler ordered_comparison(Mnemonic& mnemonic) {
  if (mnemonic.take("eq")) return elementwise<[](T a, T b) { return a == b; }>;
  if (mnemonic.take("ne")) return elementwise<[](T a, T b) { return a < b || b < a; }>;
  if (mnemonic.take("lt") || mnemonic.take("lo")) return elementwise<[](T a, T b) { return a < b; }>;
  if (mnemonic.take("le") || mnemonic.take("ls")) return elementwise<[](T a, T b) { return a <= b; }>;
  if (mnemonic.take("gt") || mnemonic.take("hi")) return elementwise<[](T a, T b) { return b < a; }>;
  if (mnemonic.take("ge") || mnemonic.take("hs")) return elementwise<[](T a, T b) { return a >= b; }>;
  return nullptr;
}

// The unordered comparisons are true where either side is NaN.
template <class T>
Handler floating_comparison(Mnemonic& mnemonic) {
  if (mnemonic.take("equ")) return elementwise<[](T a, T b) { return !std::islessgreater(a, b); }>;
  if (mnemonic.take("neu")) return elementwise<[](T a, T b) { return a != b; }>;
  if (mnemonic.take("ltu")) return elementwise<[](T a, T b) { return !(a >= b); }>;
  if (mnemonic.take("leu")) return elementwise<[](T a, T b) { return !(a > b); }>;
  if (mnemonic.take("gtu")) return elementwise<[](T a, T b) { return !(a <= b); }>;
  if (mnemonic.take("geu")) return elementwise<[](T a, T b) { return !(a < b); }>;
  if (mnemonic.take("num")) return elementwise<[](T a, T b) { return !std::isunordered(a, b); }>;
  if (mnemonic.take("nan")) return elementwise<[](T a, T b) { return std::isunordered(a, b); }>;
  return ordered_comparison<T>(mnemonic);
}

template <class T>
Handler property_test(Mnemonic& mnemonic) {
  if (mnemonic.take("finite")) return elementwise<[](T a) { return std::isfinite(a); }>;
  if (mnemonic.take("infinite")) return elementwise<[](T a) { return std::isinf(a); }>;
  if (mnemonic.take("number")) return elementwise<[](T a) { return !std::isnan(a); }>;
  if (mnemonic.take("notanumber")) return elementwise<[](T a) { return std::isnan(a); }>;
  return nullptr;
}

}  // namespace

Handler decode_comparison(Mnemonic& mnemonic, Instruction& instruction) {
  const Type type = instruction.type;
  if (mnemonic.is("testp")) return for_floating_type(type, [&]<class T>(T) { return property_test<T>(mnemonic); });
  if (!mnemonic.is("setp") || instruction.output_count != 1) return nullptr;
  instruction.is_fp64 = type.is_double();
  if (type.is_real()) return for_floating_type(type, [&]<class T>(T) { return floating_comparison<T>(mnemonic); });
  return for_integer_type(type, [&]<class T>(T) { return ordered_comparison<T>(mnemonic); });
}

}  // namespace ptx
