// The arithmetic of the entropy reduction on vectors, whichever axis their lanes run along. Included once per target.

#if defined(INCERTA_ENTROPY_ROWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef INCERTA_ENTROPY_ROWS_INL
#undef INCERTA_ENTROPY_ROWS_INL
#else
#define INCERTA_ENTROPY_ROWS_INL
#endif

#include <hwy/cache_control.h>
#include <hwy/contrib/math/math-inl.h>

#include <limits>

#include "kernels/core/cpu/vector_math-inl.hpp"
#include "kernels/uncertainty/entropy.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline uncertainty {

/// The least and greatest logit of each lane's row.
template <class Real>
struct Extremes {
  Vector<Real> least;
  Vector<Real> peak;

  /// The extremes of `first` and of `count` scores, a whole number of vectors.
  static HWY_INLINE Extremes of(const Real* scores, Index count, Vector<Real> first) {
    constexpr Index n = lanes<Real>;
    Extremes found{first, first};
    Index at = 0;
    for (; at + 4 * n <= count; at += 4 * n) {
      const Vector<Real> v[] = {load(scores + at), load(scores + at + n), load(scores + at + 2 * n),
                                load(scores + at + 3 * n)};
      found.least = hn::Min(found.least, hn::Min(hn::Min(v[0], v[1]), hn::Min(v[2], v[3])));
      found.peak = hn::Max(found.peak, hn::Max(hn::Max(v[0], v[1]), hn::Max(v[2], v[3])));
    }
    for (; at < count; at += n)
      found = {hn::Min(found.least, load(scores + at)), hn::Max(found.peak, load(scores + at))};
    return found;
  }

  /// Whether any class is masked, or so far behind that it must be treated so.
  [[nodiscard]] HWY_INLINE bool has_negligible() const {
    return !hn::AllTrue(Tag<Real>(), peak - least < splat(exp_limit<Real>));
  }
};

/// `EntropySums` in each lane. Bad scores make a lane's entropy NaN.
template <class Real, Scores Kind>
struct LaneSums {
  using V = Vector<Real>;
  static constexpr Index n = lanes<Real>;
  static constexpr Real padding = Kind == Scores::logits ? -static_cast<Real>(infinity) : 0;

  V major;
  V minor;
  V moment;

  static HWY_INLINE LaneSums empty() { return {splat<Real>(0), splat<Real>(0), splat<Real>(0)}; }

  /// Adds `count` scores, a whole number of vectors, and writes their unnormalised probabilities to `masses`.
  /// Meanwhile it fetches as much from `ahead`. Logits all count as major here.
  HWY_INLINE void add(const Real* scores, Index count, const Extremes<Real>& row, Real* masses, const Real* ahead) {
    if constexpr (Kind == Scores::probabilities) {
      for (Index at = 0; at < count; at += n) {
        hwy::Prefetch(ahead + at);
        store(add_probability(load(scores + at)), masses + at);
      }
    } else if (row.has_negligible()) {
      add_logits<true>(scores, count, row.peak, masses, ahead);
    } else {
      add_logits<false>(scores, count, row.peak, masses, ahead);
    }
  }

  HWY_INLINE V add_probability(V p) {
    const auto leads = p > splat<Real>(major_probability);
    const V small = hn::IfThenZeroElse(leads, p);
    const V logarithm = hn::Log(Tag<Real>(), hn::Max(small, splat(std::numeric_limits<Real>::min())));
    major += hn::IfThenElseZero(leads, p);
    minor += hn::IfThenElse(p < splat<Real>(0), hn::NaN(Tag<Real>()), small);
    moment = hn::NegMulAdd(small, logarithm, moment);
    return p;
  }

  /// Below this sum of masses a row of logits is confident, and needs its minor classes apart.
  static constexpr Real confident_sum = 1.125;

  /// Adds the masses of logits, with the minor ones apart.
  HWY_INLINE void add_masses(const Real* masses, Index count) {
    for (Index at = 0; at < count; at += n) {
      const auto leads = load(masses + at) == splat<Real>(1);
      major += hn::IfThenElseZero(leads, load(masses + at));
      minor += hn::IfThenZeroElse(leads, load(masses + at));
    }
  }

  [[nodiscard]] HWY_INLINE V sum() const { return major + minor; }
  /// The sum of a row of logits' masses, less 1, without cancellation.
  [[nodiscard]] HWY_INLINE V excess() const { return major - splat<Real>(1) + minor; }

  [[nodiscard]] HWY_INLINE V entropy() const {
    const Tag<Real> tag;
    if constexpr (Kind == Scores::logits) {
      return hn::Log1p(tag, excess()) + moment / sum();
    } else {
      const V leader = major * hn::Log1p(tag, minor / hn::Max(major, splat<Real>(major_probability)));
      const V entropy = (hn::MulAdd(minor, hn::Log(tag, sum()), moment) + leader) / sum();
      return hn::IfThenElse(hn::Abs(sum() - splat<Real>(1)) <= splat<Real>(probability_slack), entropy, hn::NaN(tag));
    }
  }

  [[nodiscard]] HWY_INLINE EntropySums<Real> over_lanes() const {
    return {sum_of_lanes(major), sum_of_lanes(minor), sum_of_lanes(moment)};
  }

 private:
  template <bool Masked>
  HWY_INLINE void add_logits(const Real* scores, Index count, V peak, Real* masses, const Real* ahead) {
    Index at = 0;
    for (; at + 4 * n <= count; at += 4 * n) add_vectors<Masked, 4>(scores + at, peak, masses + at, ahead + at);
    if (at + 2 * n <= count) {
      add_vectors<Masked, 2>(scores + at, peak, masses + at, ahead + at);
      at += 2 * n;
    }
    if (at < count) add_vectors<Masked, 1>(scores + at, peak, masses + at, ahead + at);
  }

  template <bool Masked, int Count>
  HWY_INLINE void add_vectors(const Real* scores, V peak, Real* masses, const Real* ahead) {
    constexpr Index cache_line = 64 / sizeof(Real);
    for (Index at = 0; at < Count * n; at += cache_line) hwy::Prefetch(ahead + at);
    V gaps[Count];
    V exponentials[Count] = {};
    for (int i = 0; i < Count; ++i) gaps[i] = load(scores + i * n) - peak;
    exp_of_each(gaps, exponentials);
    V mass_sum;
    V moment_sum;
    for (int i = 0; i < Count; ++i) {
      if constexpr (Masked) {
        const auto negligible = gaps[i] < splat(-exp_limit<Real>);
        gaps[i] = hn::IfThenZeroElse(negligible, gaps[i]);
        exponentials[i] = hn::IfThenZeroElse(negligible, exponentials[i]);
      }
      store(exponentials[i], masses + i * n);
      mass_sum = i == 0 ? exponentials[i] : mass_sum + exponentials[i];
      moment_sum = i == 0 ? exponentials[i] * gaps[i] : hn::MulAdd(exponentials[i], gaps[i], moment_sum);
    }
    major += mass_sum;
    moment -= moment_sum;
  }
};

/// Adds up `part(range)` over `count` scores, in runs short enough for plain sums. The runs' own sum is compensated,
/// so its error does not grow with the number of classes.
template <class Real, class Part>
HWY_INLINE auto compensated_sums(Index count, const Part& part) {
  constexpr Index run = 128 * lanes<Real>;
  auto sum = part(Range{0, smaller(run, count)});
  auto excess = sum.empty();
  const auto add = [](Vector<Real>& to, Vector<Real>& lost, Vector<Real> term) HWY_ATTR {
    const Vector<Real> next = to + (term - lost);
    lost = (next - to) - (term - lost);
    to = next;
  };
  for (Index first = run; first < count; first += run) {
    const auto added = part(Range{first, smaller(run, count - first)});
    add(sum.major, excess.major, added.major);
    add(sum.minor, excess.minor, added.minor);
    add(sum.moment, excess.moment, added.moment);
  }
  return sum;
}

/// Divides `count` sums of probabilities by `weight_sum`, and returns the entropy sums of the resulting means.
template <class Real>
HWY_INLINE LaneSums<Real, Scores::probabilities> sums_of_mean(Real* sums, Index count, Real weight_sum) {
  return compensated_sums<Real>(count, [=](Range run) HWY_ATTR {
    auto row_sums = LaneSums<Real, Scores::probabilities>::empty();
    for (Real* at = sums + run.first; at < sums + run.end(); at += lanes<Real>)
      store(row_sums.add_probability(load(at) / splat(weight_sum)), at);
    return row_sums;
  });
}

/// sums += factor * masses.
template <class Real>
HWY_INLINE void add_scaled(const Real* HWY_RESTRICT masses, Index count, Vector<Real> factor, Real* HWY_RESTRICT sums) {
  HWY_UNROLL(4)
  for (Index at = 0; at < count; at += lanes<Real>)
    store(hn::MulAdd(load(masses + at), factor, load(sums + at)), sums + at);
}

/// Writes one point's result unless it must be retried in double, and says whether it did. The point's mean
/// probabilities are `mean_stride` apart.
template <class Real>
bool finish_point(const EntropyJob& job, Index slice, Index point, Real total, Real aleatoric, const Real* mean,
                  Index mean_stride) {
  if constexpr (std::is_same_v<Real, float>) {
    if (!float_suffices(job, total, aleatoric)) return false;
  }
  const bool bad = std::isnan(total + aleatoric);
  const Index item = slice * job.points() + point;
  if (bad) report_bad_scores(job, job.slices.draws_of(item / job.points()), item % job.points());
  write_entropy(job.outputs, item, total, bad ? not_a_number : aleatoric);
  if (const Output<2> means = job.outputs.mean; means.given()) {
    for (Index c = 0; c < job.classes(); ++c) store_real(means, bad ? not_a_number : mean[c * mean_stride], item, c);
  }
  return true;
}

}  // namespace incerta::HWY_NAMESPACE::inline uncertainty
HWY_AFTER_NAMESPACE();

#endif
