// A number is finite unless its exponent is all ones, so this is one pass of integer maxima, which memory bounds.

#include "kernels/core/finite.hpp"

#include <algorithm>
#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/core/finite.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE {
namespace {

template <class Bits>
bool no_exponent_is_full(const std::byte* values, Index count, Bits exponent) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<Bits> tag;
  constexpr auto n = static_cast<Index>(hn::MaxLanes(tag));
  const auto* bits = reinterpret_cast<const Bits*>(values);
  const auto exponents = [&](Index at) HWY_ATTR { return hn::LoadU(tag, bits + at) & hn::Set(tag, exponent); };
  auto greatest = hn::Zero(tag);
  Index at = 0;
  for (; at + 4 * n <= count; at += 4 * n) {
    greatest = hn::Max(greatest, hn::Max(hn::Max(exponents(at), exponents(at + n)),
                                         hn::Max(exponents(at + 2 * n), exponents(at + 3 * n))));
  }
  return hn::AllTrue(tag, greatest < hn::Set(tag, exponent)) &&
         std::none_of(bits + at, bits + count, [&](Bits value) { return (value & exponent) == exponent; });
}

}  // namespace

bool scan_exponents(const std::byte* values, Type type, Index count) {
  if (type == Type::float32) return no_exponent_is_full<std::int32_t>(values, count, 0x7F80'0000);
  if (type == Type::float64) return no_exponent_is_full<std::int64_t>(values, count, 0x7FF0'0000'0000'0000);
  return no_exponent_is_full<std::int16_t>(values, count, type == Type::float16 ? 0x7C00 : 0x7F80);
}

}  // namespace incerta::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta {

HWY_EXPORT(scan_exponents);
bool all_finite(const std::byte* values, Type type, Index count) {
  return HWY_DYNAMIC_DISPATCH(scan_exponents)(values, type, count);
}

}  // namespace incerta
#endif
