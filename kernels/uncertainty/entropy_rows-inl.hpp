// The arithmetic of the entropy reduction on vectors, whichever axis their lanes run along. Included once per target.

#if defined(INCERTA_ENTROPY_ROWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef INCERTA_ENTROPY_ROWS_INL
#undef INCERTA_ENTROPY_ROWS_INL
#else
#define INCERTA_ENTROPY_ROWS_INL
#endif

#include <hwy/contrib/math/math-inl.h>

#include "kernels/core/vector_math-inl.hpp"
#include "kernels/uncertainty/entropy.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE {

/// A `Tally` in each lane. Bad scores make its entropy NaN.
template <class Real, Scores Kind>
struct LaneTally {
  using V = Vector<Real>;
  static constexpr Real padding = Kind == Scores::logits ? -static_cast<Real>(infinity) : 0;

  V major;
  V minor;
  V moment;

  static HWY_INLINE LaneTally empty() { return {splat<Real>(0), splat<Real>(0), splat<Real>(0)}; }

  /// Adds a class and returns its unnormalised probability. `peak` is the row's greatest logit.
  HWY_INLINE V add(V score, V peak) {
    if constexpr (Kind == Scores::logits) {
      const V gap = score - peak;
      const auto negligible = gap < splat(-exp_limit<Real>);
      const V mass = hn::IfThenZeroElse(negligible, exp_in_range(gap));
      const auto behind = gap < splat<Real>(0);
      major += hn::IfThenZeroElse(behind, mass);
      minor += hn::IfThenElseZero(behind, mass);
      moment = hn::NegMulAdd(mass, hn::IfThenZeroElse(negligible, gap), moment);
      return mass;
    } else {
      const auto leads = score > splat<Real>(major_probability);
      const V small = hn::IfThenZeroElse(leads, score);
      const V logarithm = hn::Log(Tag<Real>(), hn::Max(small, splat(std::numeric_limits<Real>::min())));
      major += hn::IfThenElseZero(leads, score);
      minor += hn::IfThenElse(score < splat<Real>(0), hn::NaN(Tag<Real>()), small);
      moment = hn::NegMulAdd(small, logarithm, moment);
      return score;
    }
  }

  [[nodiscard]] HWY_INLINE V sum() const { return major + minor; }

  [[nodiscard]] HWY_INLINE V entropy() const {
    const Tag<Real> tag;
    const V one = splat<Real>(1);
    if constexpr (Kind == Scores::logits) {
      return hn::Log1p(tag, major - one + minor) + moment / sum();
    } else {
      const V leader = major * hn::Log1p(tag, minor / hn::Max(major, splat<Real>(major_probability)));
      const V entropy = (hn::MulAdd(minor, hn::Log(tag, sum()), moment) + leader) / sum();
      return hn::IfThenElse(hn::Abs(sum() - one) <= splat<Real>(probability_slack), entropy, hn::NaN(tag));
    }
  }

  [[nodiscard]] HWY_INLINE Tally<Real> over_lanes() const {
    return {sum_of_lanes(major), sum_of_lanes(minor), sum_of_lanes(moment)};
  }
};

/// Writes one point's result if it stands, and says whether it did. Its mean probabilities are `mean_stride` apart.
template <class Real>
bool settle(const EntropyJob& job, Index slice, Index point, Real total, Real aleatoric, const Real* mean,
            Index mean_stride) {
  if constexpr (std::is_same_v<Real, float>) {
    if (!float_suffices(total, aleatoric)) return false;
  }
  const bool bad = std::isnan(total + aleatoric);
  if (bad) report_bad_scores(job, job.slices.draws_of(slice), point);
  const Index item = slice * job.points() + point;
  write_entropy(job.outputs, item, total, bad ? not_a_number : aleatoric);
  if (const Output<2> means = job.outputs.mean; means.given()) {
    for (Index c = 0; c < job.classes(); ++c) store_real(means, bad ? not_a_number : mean[c * mean_stride], item, c);
  }
  return true;
}

}  // namespace incerta::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
