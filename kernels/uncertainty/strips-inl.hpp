// Four vectors that go through each operation side by side, so that a core has independent work while it waits for a
// result. Included once per target.

#if defined(INCERTA_STRIPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef INCERTA_STRIPS_INL
#undef INCERTA_STRIPS_INL
#else
#define INCERTA_STRIPS_INL
#endif

#include <limits>
#include <numbers>

#include "kernels/core/cpu/vector_math-inl.hpp"
#include "kernels/core/indexing.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline uncertainty {

inline constexpr int strip_count = 4;

template <class Real>
struct Strips {
  static constexpr Index size = strip_count * lanes<Real>;

  Vector<Real> at[strip_count];

  Strips() = default;
  HWY_INLINE Strips(Vector<Real> a, Vector<Real> b, Vector<Real> c, Vector<Real> d) : at{a, b, c, d} {}
  // Copies go a vector at a time. Copied as one block of bytes, strips would be kept in memory and not in registers.
  HWY_INLINE Strips(const Strips& other) : Strips(other.at[0], other.at[1], other.at[2], other.at[3]) {}
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): a vector may be copied onto itself.
  HWY_INLINE Strips& operator=(const Strips& other) {
    for (int j = 0; j < strip_count; ++j) at[j] = other.at[j];
    return *this;
  }
  ~Strips() = default;

  static HWY_INLINE Strips all(Real value) { return {splat(value), splat(value), splat(value), splat(value)}; }
  /// Step `step` of an array.
  static HWY_INLINE Strips from(const Real* values, Index step = 0) {
    constexpr Index n = lanes<Real>;
    values += step * size;
    return {load(values), load(values + n), load(values + 2 * n), load(values + 3 * n)};
  }
  HWY_INLINE void to(Real* values, Index step = 0) const {
    for (int j = 0; j < strip_count; ++j) store(at[j], values + step * size + j * lanes<Real>);
  }
};

/// Applies a function of vectors to each strip.
template <class Function, class Real, class... Rest>
HWY_INLINE Strips<Real> each(const Function& function, const Strips<Real>& first, const Rest&... rest) {
  return {function(first.at[0], rest.at[0]...), function(first.at[1], rest.at[1]...),
          function(first.at[2], rest.at[2]...), function(first.at[3], rest.at[3]...)};
}

template <class Real>
HWY_INLINE Strips<Real> operator+(const Strips<Real>& a, const Strips<Real>& b) {
  return each([](auto x, auto y) HWY_ATTR { return x + y; }, a, b);
}
template <class Real>
HWY_INLINE Strips<Real> operator-(const Strips<Real>& a, const Strips<Real>& b) {
  return each([](auto x, auto y) HWY_ATTR { return x - y; }, a, b);
}
template <class Real>
HWY_INLINE Strips<Real> operator*(const Strips<Real>& a, const Strips<Real>& b) {
  return each([](auto x, auto y) HWY_ATTR { return x * y; }, a, b);
}
template <class Real>
HWY_INLINE Strips<Real> operator/(const Strips<Real>& a, const Strips<Real>& b) {
  return each([](auto x, auto y) HWY_ATTR { return x / y; }, a, b);
}
template <class Real>
HWY_INLINE Strips<Real> mul_add(const Strips<Real>& a, const Strips<Real>& b, const Strips<Real>& c) {
  return each([](auto x, auto y, auto z) HWY_ATTR { return hn::MulAdd(x, y, z); }, a, b, c);
}
template <class Real>
HWY_INLINE Strips<Real> max_of(const Strips<Real>& a, const Strips<Real>& b) {
  return each([](auto x, auto y) HWY_ATTR { return hn::Max(x, y); }, a, b);
}

/// Whether some lane is below `bound`.
template <class Real>
HWY_INLINE bool any_below(const Strips<Real>& x, Real bound) {
  const auto below = [&](int j) HWY_ATTR { return x.at[j] < splat(bound); };
  return !hn::AllFalse(Tag<Real>(), hn::Or(hn::Or(below(0), below(1)), hn::Or(below(2), below(3))));
}

/// Whether no lane is further than `bound` from 0. Each is compared by itself, since a maximum could lose one to a NaN.
template <class Real>
HWY_INLINE bool all_within(const Strips<Real>& x, Real bound) {
  const auto beyond = [&](int j) HWY_ATTR { return hn::Abs(x.at[j]) > splat(bound); };
  return hn::AllFalse(Tag<Real>(), hn::Or(hn::Or(beyond(0), beyond(1)), hn::Or(beyond(2), beyond(3))));
}

template <class Real>
HWY_INLINE bool is_finite(const Strips<Real>& x) {
  return hn::AllTrue(Tag<Real>(), hn::IsFinite((x.at[0] + x.at[1]) + (x.at[2] + x.at[3])));
}

/// NaN stays.
template <class V>
HWY_INLINE V at_least(V x, V floor) {
  if constexpr (HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3) return hn::Max(floor, x);  // It gives its second operand.
  return hn::IfThenElse(x < floor, floor, x);
}

/// log(offset + x), for an offset of 0 or 1 and a sum that is a normal number. NaN stays.
template <int Offset, class V>
HWY_INLINE V log_of_sum(V x) {
  using Real = hn::TFromV<V>;
  constexpr bool single = std::is_same_v<Real, float>;
  constexpr int mantissa_bits = single ? 23 : 52;
  const hn::RebindToSigned<Tag<Real>> as_bits;
  const V one = splat<Real>(1);
  // The sum is 2^n (1 + f), with 1 + f within a factor of sqrt(2) of 1. Where n is 0, f is exact.
  const auto sum = hn::BitCast(as_bits, Offset == 0 ? x : x + one);
  const auto n = hn::ShiftRight<mantissa_bits>(sum - hn::BitCast(as_bits, splat(std::numbers::sqrt2_v<Real> / 2)));
  const V scale = hn::BitCast(Tag<Real>(), hn::BitCast(as_bits, one) - hn::ShiftLeft<mantissa_bits>(n));
  const V f = Offset == 0 ? hn::MulSub(x, scale, one) : hn::MulAdd(x, scale, scale - one);
  const V rounder = splat<Real>(single ? 0x1.8p23 : 0x1.8p52);
  const V exponent = hn::BitCast(Tag<Real>(), hn::BitCast(as_bits, rounder) + n) - rounder;
  // log(1 + f) = 2 atanh(s), as a series.
  const V s = f / (splat<Real>(2) + f);
  const V series =
      single ? polynomial(s * s, 2, 2. / 3, 2. / 5, 2. / 7, 2. / 9)
             : polynomial(s * s, 2, 2. / 3, 2. / 5, 2. / 7, 2. / 9, 2. / 11, 2. / 13, 2. / 15, 2. / 17, 2. / 19);
  return hn::MulAdd(s, series, exponent * splat(std::numbers::ln2_v<Real>));
}

/// The logarithm of numbers that are not negative. That of 0 is finite.
template <class V>
HWY_INLINE V log_of(V x) {
  return log_of_sum<0>(hn::Max(x, splat(std::numeric_limits<hn::TFromV<V>>::min())));
}

template <class Real>
HWY_INLINE Strips<Real> log1p_of(const Strips<Real>& x) {
  return each([](auto y) HWY_ATTR { return log_of_sum<1>(y); }, x);
}

/// How a panel's points and classes lie in an array of steps, each of which is one `Strips`.
struct Arrangement {
  /// Whether a vector holds classes of one point, or one class of several points.
  bool lanes_along_classes;
  /// Whether the four strips hold further classes of the same points, or other points.
  bool strips_along_classes;

  template <class Real>
  [[nodiscard]] Index points() const {
    return (lanes_along_classes ? 1 : lanes<Real>)*(strips_along_classes ? 1 : strip_count);
  }
  template <class Real>
  [[nodiscard]] Index steps(Index classes) const {
    return ceil_div(classes, Strips<Real>::size / points<Real>());
  }
  /// How far apart one point's vectors are.
  template <class Real>
  [[nodiscard]] Index pitch() const {
    return strips_along_classes ? lanes<Real> : Strips<Real>::size;
  }
  template <class Real>
  [[nodiscard]] Index slot(Index point, Index c = 0) const {
    constexpr Index n = lanes<Real>;
    return lanes_along_classes ? point * n + c / n * pitch<Real>() + c % n : point + c * pitch<Real>();
  }

  /// Gives each of a point's lanes the sum of them all.
  template <class Real>
  [[nodiscard]] HWY_INLINE Strips<Real> sum(const Strips<Real>& x) const {
    return fold(
        x, [](auto a, auto b) HWY_ATTR { return a + b; },
        [](auto a) HWY_ATTR { return hn::SumOfLanes(Tag<Real>(), a); });
  }
  template <class Real>
  [[nodiscard]] HWY_INLINE Strips<Real> max(const Strips<Real>& x) const {
    return fold(
        x, [](auto a, auto b) HWY_ATTR { return hn::Max(a, b); },
        [](auto a) HWY_ATTR { return hn::MaxOfLanes(Tag<Real>(), a); });
  }

 private:
  template <class Real, class Combine, class OverLanes>
  [[nodiscard]] HWY_INLINE Strips<Real> fold(const Strips<Real>& x, Combine combine, OverLanes over_lanes) const {
    if (!strips_along_classes) return lanes_along_classes ? each(over_lanes, x) : x;
    Vector<Real> all = combine(combine(x.at[0], x.at[1]), combine(x.at[2], x.at[3]));
    if (lanes_along_classes) all = over_lanes(all);
    return {all, all, all, all};
  }
};

/// Up to three sums. Those that a loop leaves alone cost nothing.
template <class Real>
struct Sums {
  Strips<Real> first;
  Strips<Real> second;
  Strips<Real> third;

  static HWY_INLINE Sums zero() { return {Strips<Real>::all(0), Strips<Real>::all(0), Strips<Real>::all(0)}; }
};

/// Calls `add(step, sums)` for each step, in runs short enough for plain sums. The runs' own sum is compensated, so
/// its error does not grow with the number of classes.
template <class Real, class Add>
HWY_INLINE Sums<Real> sum_steps(Index steps, const Add& add) {
  constexpr Index run = 64;
  const auto sum_run = [&](Index first, Index end) HWY_ATTR {
    auto part = Sums<Real>::zero();
    for (Index step = first; step < end; ++step) add(step, part);
    return Sums<Real>{part.first, part.second, part.third};
  };
  if (steps <= run) return sum_run(0, steps);
  const auto add_compensated = [](Strips<Real>& total, Strips<Real>& excess, const Strips<Real>& part) HWY_ATTR {
    const Strips<Real> term = part - excess;
    const Strips<Real> next = total + term;
    excess = (next - total) - term;
    total = next;
  };
  auto total = Sums<Real>::zero();
  auto excess = Sums<Real>::zero();
  for (Index first = 0; first < steps; first += run) {
    const Sums<Real> part = sum_run(first, smaller(steps, first + run));
    add_compensated(total.first, excess.first, part.first);
    add_compensated(total.second, excess.second, part.second);
    add_compensated(total.third, excess.third, part.third);
  }
  return {total.first, total.second, total.third};
}

}  // namespace incerta::HWY_NAMESPACE::inline uncertainty
HWY_AFTER_NAMESPACE();

#endif
