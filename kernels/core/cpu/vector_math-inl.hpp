// Vector functions that Highway lacks, or whose Highway forms swallow NaN. Included once per target.

#if defined(INCERTA_VECTOR_MATH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef INCERTA_VECTOR_MATH_INL
#undef INCERTA_VECTOR_MATH_INL
#else
#define INCERTA_VECTOR_MATH_INL
#endif

#include <hwy/highway.h>

#include <type_traits>

#include "kernels/core/element.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vector = hn::Vec<Tag<T>>;
template <class T>
inline constexpr Index lanes = static_cast<Index>(hn::MaxLanes(Tag<T>()));

template <class T>
HWY_INLINE Vector<T> splat(T value) {
  return hn::Set(Tag<T>(), value);
}
template <class T>
HWY_INLINE Vector<T> load(const T* from) {
  return hn::LoadU(Tag<T>(), from);
}
template <class T>
HWY_INLINE void store(Vector<T> values, T* to) {
  hn::StoreU(values, Tag<T>(), to);
}

/// Fills a vector of floats from numbers of 16 bits.
template <class D, class Half>
HWY_INLINE hn::Vec<D> load_halves(D tag, const Half* from) {
  using Stored = std::conditional_t<std::is_same_v<Half, Float16>, hwy::float16_t, hwy::bfloat16_t>;
  // Where there is no instruction for float16, Highway's conversion loses infinity and NaN.
  if constexpr (std::is_same_v<Half, BFloat16> || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) ||
                (HWY_ARCH_ARM_A64 && HWY_TARGET <= HWY_NEON)) {
    return hn::PromoteTo(tag, hn::LoadU(hn::Rebind<Stored, D>(), reinterpret_cast<const Stored*>(from)));
  } else {
    float values[hn::MaxLanes(D())];
    for (float& value : values) value = widen(*from++);
    return hn::LoadU(tag, values);
  }
}

/// A vector of `Real`s from numbers of any floating-point type that is no wider.
template <class Real, class T>
HWY_INLINE Vector<Real> load_as(const T* from) {
  const hn::Rebind<float, Tag<Real>> floats;
  if constexpr (std::is_same_v<T, Real>) {
    return load(from);
  } else if constexpr (std::is_same_v<Real, float>) {
    return load_halves(floats, from);
  } else if constexpr (std::is_same_v<T, float>) {
    return hn::PromoteTo(Tag<double>(), hn::LoadU(floats, from));
  } else {
    return hn::PromoteTo(Tag<double>(), load_halves(floats, from));
  }
}

HWY_INLINE void store_from_double(Vector<double> values, double* to) { store(values, to); }
HWY_INLINE void store_from_double(Vector<double> values, float* to) {
  const hn::Rebind<float, Tag<double>> narrow;
  hn::StoreU(hn::DemoteTo(narrow, values), narrow, to);
}

template <class V>
HWY_INLINE void store_sum_of_blocks(V values, float* to) {
  if constexpr (hn::MaxLanes(hn::DFromV<V>()) <= 4) {
    hn::StoreU(values, hn::DFromV<V>(), to);
  } else {
    const hn::Half<hn::DFromV<V>> half;
    store_sum_of_blocks(LowerHalf(half, values) + UpperHalf(half, values), to);
  }
}

template <class V>
HWY_INLINE hn::TFromV<V> sum_of_lanes(V values) {
  return hn::GetLane(hn::SumOfLanes(hn::DFromV<V>(), values));
}

/// Writes the sum of each vector's lanes. For floats, transposing as it adds takes a third of the operations.
template <class V>
HWY_INLINE void sum_four(V a, V b, V c, V d, hn::TFromV<V>* sums) {
  const hn::DFromV<V> tag;
  if constexpr (std::is_same_v<hn::TFromV<V>, double> || hn::MaxLanes(tag) < 4) {
    for (const V& values : {a, b, c, d}) *sums++ = sum_of_lanes(values);
  } else {
    const auto zip = [&](V x, V y) HWY_ATTR { return InterleaveLower(tag, x, y) + InterleaveUpper(tag, x, y); };
    store_sum_of_blocks(zip(zip(a, c), zip(b, d)), sums);
  }
}

/// c0 + x (c1 + x (c2 + ...)).
template <class V, class... Rest>
HWY_INLINE V polynomial(V x, double first, Rest... rest) {
  const V constant = splat(static_cast<hn::TFromV<V>>(first));
  if constexpr (sizeof...(Rest) == 0) {
    return constant;
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, constant);
  }
}

/// `polynomial` of several vectors, a step at a time across them all, since a core hides only so much latency itself.
template <class V, int Count, class... Rest>
HWY_INLINE void polynomial_of_each(const V (&x)[Count], V (&result)[Count], double first, Rest... rest) {
  const V constant = splat(static_cast<hn::TFromV<V>>(first));
  if constexpr (sizeof...(Rest) > 0) polynomial_of_each(x, result, rest...);
  for (int i = 0; i < Count; ++i) result[i] = sizeof...(Rest) > 0 ? hn::MulAdd(result[i], x[i], constant) : constant;
}

/// The exponentials below hold for |x| up to this, and stay far enough from subnormals that products of them are fast
/// too.
template <class Real>
inline constexpr Real exp_limit = std::is_same_v<Real, float> ? 80 : 700;

/// e^x, within a few units in the last place. It is exactly 1 at 0, and NaN at NaN.
template <class V, int Count>
HWY_INLINE void exp_of_each(const V (&x)[Count], V (&result)[Count]) {
  using Real = hn::TFromV<V>;
  constexpr bool single = std::is_same_v<Real, float>;
  // Adding this rounds to an integer n, and leaves the biased exponent of 2^n in the low bits.
  const V rounder = splat<Real>(single ? 0x1.8p23 + 127 : 0x1.8p52 + 1023);
  const V log2_e = splat(static_cast<Real>(1.4426950408889634));
  V shifted[Count];
  V rest[Count];
  for (int i = 0; i < Count; ++i) shifted[i] = hn::MulAdd(x[i], log2_e, rounder);
  if constexpr (single) {
    for (int i = 0; i < Count; ++i) rest[i] = hn::MulSub(x[i], log2_e, shifted[i] - rounder);
    // The minimax fit of 2^f on [-1/2, 1/2], with a relative error of 9.2e-8.
    polynomial_of_each(rest, result, 1, 0.693146978, 0.240222421, 0.0555073374, 0.00967151265, 0.00132647271);
  } else {
    for (int i = 0; i < Count; ++i) {
      const V n = shifted[i] - rounder;  // ln 2 comes in two parts, so that n times the first is exact.
      rest[i] = hn::NegMulAdd(n, splat(1.90821492927058770002e-10), hn::NegMulAdd(n, splat(0x1.62e42feep-1), x[i]));
    }
    polynomial_of_each(rest, result, 1, 1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320,
                       1. / 362880, 1. / 3628800, 1. / 39916800, 1. / 479001600, 1. / 6227020800);
  }
  const hn::RebindToUnsigned<Tag<Real>> as_bits;
  for (int i = 0; i < Count; ++i) {
    result[i] *= hn::BitCast(Tag<Real>(), hn::ShiftLeft<(single ? 23 : 52)>(hn::BitCast(as_bits, shifted[i])));
  }
}

template <class V>
HWY_INLINE V exp_in_range(V x) {
  V result[1] = {};
  exp_of_each({x}, result);
  return result[0];
}

/// The numbers in 128 bits, within which vectors are cheap to shuffle.
template <class Real>
inline constexpr Index block_lanes = lanes<Real> == 1 ? 1 : 16 / sizeof(Real);

/// A block from each of the rows that start at `row(first)`, `row(first + block_lanes)` and so on.
template <class D, class Row>
HWY_INLINE hn::Vec<D> load_row_blocks(D tag, const Row& row, Index first) {
  if constexpr (hn::MaxLanes(D()) * sizeof(hn::TFromD<D>) <= 16) {
    return hn::LoadU(tag, row(first));
  } else {
    const hn::Half<D> half;
    return Combine(tag, load_row_blocks(half, row, first + hn::MaxLanes(half)), load_row_blocks(half, row, first));
  }
}

/// Writes `block_lanes` columns of a vector's worth of rows, which start at `row(i)`, as vectors `pitch` apart. Floats
/// may be written as doubles, if a vector holds four of those.
template <class Real, class Row>
HWY_INLINE void transpose_block(const Row& row, Real* to, Index pitch) {
  using T = std::remove_cvref_t<decltype(*row(0))>;
  const hn::Rebind<T, Tag<Real>> tag;
  using V = hn::Vec<decltype(tag)>;
  const auto rows = [&](Index i) HWY_ATTR { return load_row_blocks(tag, row, i); };
  const auto write = [&](Index column, V values) HWY_ATTR {
    if constexpr (std::is_same_v<T, Real>) {
      store(values, to + column * pitch);
    } else {
      store(hn::PromoteTo(Tag<Real>(), values), to + column * pitch);
    }
  };
  if constexpr (block_lanes<T> == 1) {
    write(0, rows(0));
  } else if constexpr (block_lanes<T> == 2) {
    const V v[] = {rows(0), rows(1)};
    write(0, InterleaveLower(tag, v[0], v[1]));
    write(1, InterleaveUpper(tag, v[0], v[1]));
  } else {
    const V v[] = {rows(0), rows(1), rows(2), rows(3)};
    const V even_low = InterleaveLower(tag, v[0], v[2]);
    const V even_high = InterleaveUpper(tag, v[0], v[2]);
    const V odd_low = InterleaveLower(tag, v[1], v[3]);
    const V odd_high = InterleaveUpper(tag, v[1], v[3]);
    write(0, InterleaveLower(tag, even_low, odd_low));
    write(1, InterleaveUpper(tag, even_low, odd_low));
    write(2, InterleaveLower(tag, even_high, odd_high));
    write(3, InterleaveUpper(tag, even_high, odd_high));
  }
}

/// Writes each of at least `block_lanes` columns of a vector's worth of rows, `stride` apart, as vectors `pitch` apart.
template <class Real, class T>
HWY_INLINE void transpose_columns(const T* rows, Index stride, Index columns, Real* HWY_RESTRICT to, Index pitch) {
  for (Index next = 0; next < columns; next += block_lanes<T>) {
    const Index first = next + block_lanes<T> <= columns ? next : columns - block_lanes<T>;  // It may overlap.
    transpose_block([&](Index i) { return rows + first + i * stride; }, to + first * pitch, pitch);
  }
}

/// Converts `count` elements that are `stride` apart.
template <class Real, class T>
HWY_INLINE void convert_run(const T* from, Index stride, Index count, Real* HWY_RESTRICT to) {
  Index i = 0;
  for (; stride == 1 && i + lanes<Real> <= count; i += lanes<Real>) store(load_as<Real>(from + i), to + i);
  for (; i < count; ++i) to[i] = static_cast<Real>(widen(from[i * stride]));
}

}  // namespace incerta::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
