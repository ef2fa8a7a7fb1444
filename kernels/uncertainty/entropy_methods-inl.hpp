// The direct and the pivoted method on a panel, whichever way it is arranged. Included once per target.

#if defined(INCERTA_ENTROPY_METHODS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef INCERTA_ENTROPY_METHODS_INL
#undef INCERTA_ENTROPY_METHODS_INL
#else
#define INCERTA_ENTROPY_METHODS_INL
#endif

#include <bit>
#include <limits>
#include <numbers>

#include "kernels/uncertainty/panel-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline uncertainty {

/// Sums of probabilities are kept at this multiple. The least of them are then not subnormal, which is slow.
template <class Real>
inline constexpr Real sum_scale = std::is_same_v<Real, float> ? 0x1p32 : 1;

/// e^(gap / temperature) for gaps of at most 0. It is exactly 1 at 0, exactly 0 from `floor` down, and NaN at NaN.
template <class Real>
struct Softmax {
  using S = Strips<Real>;
  static constexpr bool single = std::is_same_v<Real, float>;
  static constexpr Real exponent_bias = single ? 127 : 1023;

  Real inverse_temperature;
  Real to_base_2;
  Real floor;

  explicit Softmax(double inverse)
      : inverse_temperature(static_cast<Real>(inverse)),
        to_base_2(static_cast<Real>(inverse * std::numbers::log2e)),
        floor(-exponent_bias / to_base_2) {}

  [[nodiscard]] HWY_INLINE S clamped(const S& gaps) const {
    return each([&](auto gap) HWY_ATTR { return at_least(gap, splat(floor)); }, gaps);
  }

  [[nodiscard]] HWY_INLINE S masses(const S& clamped_gaps) const {
    // Adding this rounds to an integer n, and leaves the biased exponent of 2^n in the low bits.
    const S rounder = S::all((single ? 0x1.8p23 : 0x1.8p52) + exponent_bias);
    const S shifted = mul_add(clamped_gaps, S::all(to_base_2), rounder);
    const S rest = mul_add(clamped_gaps, S::all(to_base_2), rounder - shifted);
    S power;
    // Fits of 2^f on [-1/2, 1/2], with relative errors of 9e-8 and 7e-16.
    if constexpr (single) {
      polynomial_of_each(rest.at, power.at, 1, 0.693146978, 0.240222421, 0.0555073374, 0.00967151265, 0.00132647271);
    } else {
      polynomial_of_each(rest.at, power.at, 1, 0.6931471805599462, 0.24022650695910075, 0.05550410866465167,
                         0.009618129107618665, 0.0013333558200794592, 0.00015403530424776529, 1.5252672924850737e-05,
                         1.3215451633221434e-06, 1.0205905413765595e-07, 7.070977866508138e-09);
    }
    const auto two_to_n = [](auto bits) HWY_ATTR {
      const hn::RebindToUnsigned<Tag<Real>> as_bits;
      return hn::BitCast(Tag<Real>(), hn::ShiftLeft<(single ? 23 : 52)>(hn::BitCast(as_bits, bits)));
    };
    return power * each(two_to_n, shifted);
  }
};

/// The steps of a panel, and how to sum over a point's part of them.
template <class Real>
struct Steps {
  using S = Strips<Real>;

  Arrangement arrangement;
  Index count;

  [[nodiscard]] HWY_INLINE S peaks(const Real* values) const {
    S peak = S::from(values);
    for (Index step = 1; step < count; ++step) peak = max_of(peak, S::from(values, step));
    return arrangement.max(peak);
  }

  /// Each point's entropy, or NaN if its probabilities are bad. The leading class is summed apart: added to it, the
  /// mass of the others would round away in a confident row, and that mass is what such a row's entropy is made of.
  HWY_NOINLINE HWY_FLATTEN S entropy(const Real* probabilities, const Prefetch* ahead, S& sum) const {
    const auto leader = splat<Real>(major_probability);
    const auto sums = sum_steps<Real>(count, [&](Index step, auto& to) HWY_ATTR {
      if (ahead != nullptr) (*ahead)(step);
      for (int j = 0; j < strip_count; ++j) {
        const auto p = load(probabilities + step * S::size + j * lanes<Real>);
        const auto small = hn::IfThenZeroElse(p > leader, p);
        to.first.at[j] += hn::IfThenElseZero(p > leader, p);
        to.second.at[j] += hn::IfThenElse(p < splat<Real>(0), hn::NaN(Tag<Real>()), small);
        to.third.at[j] = hn::NegMulAdd(small, log_of(small), to.third.at[j]);
      }
    });
    const S major = arrangement.sum(sums.first);
    const S minor = arrangement.sum(sums.second);
    sum = major + minor;
    const S of_leader = major * log1p_of(minor / max_of(major, S::all(major_probability)));
    const S of_rest = mul_add(minor, log1p_of(sum - S::all(1)), arrangement.sum(sums.third));
    return (of_leader + of_rest) / sum + nan_unless_near_one(sum);
  }

  static HWY_INLINE S nan_unless_near_one(const S& sum) {
    const auto check = [](auto x) HWY_ATTR {
      return hn::IfThenZeroElse(hn::Abs(x - splat<Real>(1)) <= splat<Real>(probability_slack), hn::NaN(Tag<Real>()));
    };
    return each(check, sum);
  }

  /// to = factor * values, or to += factor * values.
  HWY_INLINE void add_scaled(const Real* values, const S& factor, bool replaces, Real* to) const {
    if (replaces) {
      for (Index step = 0; step < count; ++step) (S::from(values, step) * factor).to(to, step);
    } else {
      for (Index step = 0; step < count; ++step) mul_add(S::from(values, step), factor, S::from(to, step)).to(to, step);
    }
  }
};

/// One draw of a panel, as a method gets it.
template <class Real>
struct LoadedDraw {
  /// A method may overwrite them.
  Real* scores;
  Real weight;
  bool is_first;
  /// How many more draws will come.
  Index left;
  Prefetch ahead;
  /// The rows of a summary that the panel will be merged into, or null.
  const Prefetch* rows;
};

/// One exponential a logit. The mean costs another pass over the panel, which is in cache.
template <class Number>
class Direct {
 public:
  using Real = Number;
  using S = Strips<Real>;
  static constexpr Index arrays = 1;

  struct State {
    /// The weighted sum of the probabilities, and at the end their mean.
    Real* mean;
    S entropy;
    /// The product of the sums of masses whose logarithm is still to be added, less 1.
    S excess;
  };

  Direct(const EntropyJob& job, Arrangement arrangement, bool keeps_mean)
      : steps_{arrangement, arrangement.steps<Real>(job.classes())},
        softmax_(job.inverse_temperature),
        has_logits_(job.has_logits()),
        keeps_mean_(keeps_mean) {
    // Draws of equal weight share a logarithm: that of the product of their sums, which must not overflow.
    const auto fitting = static_cast<unsigned>(120 / std::bit_width(static_cast<std::uint64_t>(job.classes())));
    sharing_mask_ = job.slices.shares != nullptr ? 0 : std::bit_floor(std::min(fitting, 16U)) - 1;
  }

  HWY_NOINLINE HWY_FLATTEN void add(State& state, const LoadedDraw<Real>& draw) const {
    const S weight = S::all(draw.weight);
    if (draw.is_first) state.entropy = state.excess = S::all(0);
    S inverse_sum;
    if (has_logits_) {
      const Row row = exponentiate(draw.scores, draw.ahead, draw.rows);
      inverse_sum = S::all(1) / row.sum;
      state.entropy =
          mul_add(row.moment * inverse_sum, S::all(-draw.weight * softmax_.inverse_temperature), state.entropy);
      state.excess = mul_add(state.excess, row.sum, excess_of(draw.scores, row.sum));  // (1 + a)(1 + b) - 1
      if ((draw.left & sharing_mask_) == 0) {
        state.entropy = mul_add(log1p_of(state.excess), weight, state.entropy);
        state.excess = S::all(0);
      }
    } else {
      S sum;
      state.entropy = mul_add(steps_.entropy(draw.scores, &draw.ahead, sum), weight, state.entropy);
      inverse_sum = S::all(1) / sum;
    }
    if (keeps_mean_)
      steps_.add_scaled(draw.scores, inverse_sum * S::all(draw.weight * sum_scale<Real>), draw.is_first, state.mean);
  }

  /// Leaves the mean in the state, and returns the aleatoric part.
  HWY_INLINE S finish(State& state, Real weight_sum) const {
    if (keeps_mean_) {
      const S divisor = S::all(weight_sum * sum_scale<Real>);
      if constexpr (std::is_same_v<Real, float>) {
        steps_.add_scaled(state.mean, S::all(1) / divisor, true, state.mean);
      } else if (weight_sum != 1) {
        // Dividing keeps the mean of hard votes exact.
        for (Index step = 0; step < steps_.count; ++step) (S::from(state.mean, step) / divisor).to(state.mean, step);
      }
    }
    return weight_sum == 1 ? state.entropy : state.entropy / S::all(weight_sum);
  }

  [[nodiscard]] const Steps<Real>& steps() const { return steps_; }
  [[nodiscard]] const Softmax<Real>& softmax() const { return softmax_; }

 private:
  struct Row {
    S sum;
    /// The sum of mass * gap.
    S moment;
  };

  // Replaces logits with their masses, of which the greatest is 1.
  HWY_INLINE Row exponentiate(Real* scores, const Prefetch ahead, const Prefetch* rows) const {
    const S peak = steps_.peaks(scores);
    const Softmax<Real> softmax = softmax_;
    const auto sums = sum_steps<Real>(steps_.count, [&](Index step, auto& to) HWY_ATTR {
      ahead(step);
      if (std::is_same_v<Real, double> && rows != nullptr) (*rows)(step);
      const S gaps = softmax.clamped(S::from(scores, step) - peak);
      const S masses = softmax.masses(gaps);
      masses.to(scores, step);
      to.first = to.first + masses;
      to.second = mul_add(masses, gaps, to.second);
    });
    return {steps_.arrangement.sum(sums.first), steps_.arrangement.sum(sums.second)};
  }

  // The sum of the masses, less 1. In a confident row that would cancel, so the lesser masses are summed anew.
  HWY_INLINE S excess_of(const Real* masses, const S& sum) const {
    constexpr Real confident_sum = 1.125;
    if (!any_below(sum, confident_sum)) return sum - S::all(1);
    const auto add_lesser = [](auto to, auto mass)
                                HWY_ATTR { return hn::IfThenElse(mass < splat<Real>(1), to + mass, to); };
    const auto lesser = sum_steps<Real>(steps_.count, [&](Index step, auto& to) HWY_ATTR {
      to.first = each(add_lesser, to.first, S::from(masses, step));
    });
    const auto pick = [](auto all, auto minor) HWY_ATTR {
      return hn::IfThenElse(all < splat<Real>(confident_sum), minor, all - splat<Real>(1));
    };
    return each(pick, sum, steps_.arrangement.sum(lesser.first));
  }

  Steps<Real> steps_;
  Softmax<Real> softmax_;
  bool has_logits_;
  bool keeps_mean_;
  Index sharing_mask_;
};

/// (1 + r) log(1 + r) - r, to 3e-6 of itself.
HWY_INLINE Strips<float> divergence_term(const Strips<float>& ratios) {
  constexpr float small = 0.125F;
  Strips<float> series;
  polynomial_of_each(ratios.at, series.at, 1. / 2, -1. / 6, 1. / 12, -1. / 20, 1. / 30, -1. / 42);
  series = series * ratios * ratios;
  if (all_within(ratios, small)) return series;
  const auto pick = [](auto r, auto near, auto logarithm) HWY_ATTR {
    return hn::IfThenElse(hn::Abs(r) > splat(small), hn::MulSub(splat(1.0F) + r, logarithm, r), near);
  };
  return each(pick, ratios, series, log1p_of(max_of(ratios, Strips<float>::all(-1 + 0x1p-24F))));
}

/// A short polynomial a logit, as long as the draws are near the first, which is the pivot.
class Pivoted {
 public:
  using Real = float;
  using S = Strips<float>;
  static constexpr Index arrays = 3;

  struct State {
    /// The weighted sum of the ratios, and at the end the mean. The pivot's probabilities and scores follow it.
    float* mean;
    /// The pivot's greatest score, and for probabilities their sum.
    S peak;
    S sum;
    /// Weighted sums over the draws.
    S divergence;
    S unnormalized_divergence;
    S squared_shift;
    S excess;
  };

  struct Result {
    S epistemic;
    S divergence;
    S squared_shift;
  };

  Pivoted(const EntropyJob& job, Arrangement arrangement)
      : direct_(job, arrangement, true),
        steps_(direct_.steps()),
        size_(steps_.count * S::size),
        has_logits_(job.has_logits()),
        has_rounded_scores_(job.scores == Scores::sigmoid_probabilities) {}

  HWY_NOINLINE HWY_FLATTEN void add(State& state, const LoadedDraw<float>& draw) const {
    if (draw.is_first) return set_pivot(state, draw);
    const S leader = score_of_leader(state, draw.scores);
    const S weight = S::all(draw.weight);
    S shift = leader - state.peak;
    if (!has_logits_) shift = shift / state.peak;
    const auto sums = has_logits_ ? ratios_of_logits(state, draw, shift) : ratios_of_probabilities(state, draw, shift);
    const S excess = steps_.arrangement.sum(sums.first) * S::all(1 / sum_scale<float>);
    const S divergence = steps_.arrangement.sum(sums.second) * S::all(1 / sum_scale<float>);
    const S normalizer = S::all(1) + excess;
    const S factor = weight / normalizer;
    state.divergence = mul_add(divergence - divergence_term(excess), factor, state.divergence);
    state.unnormalized_divergence = mul_add(divergence, factor, state.unnormalized_divergence);
    state.squared_shift = mul_add(shift * shift, weight, state.squared_shift);
    state.excess = mul_add(excess, factor, state.excess);
    const auto check_shift = [&](auto sum, auto gain) HWY_ATTR {
      const auto is_large = hn::Abs(gain) * splat(direct_.softmax().inverse_temperature) > splat(greatest_shift);
      return hn::IfThenElse(is_large, hn::NaN(Tag<float>()), sum);
    };
    state.divergence = each(check_shift, state.divergence, shift);
    if (!has_logits_)
      state.divergence =
          state.divergence + Steps<float>::nan_unless_near_one(normalizer * mul_add(shift, state.sum, state.sum));
    steps_.add_scaled(draw.scores, factor, false, state.mean);
  }

  /// Leaves the mean in the state, and mean / pivot - 1 in `ratios_of(state)`. A result that failed is NaN.
  HWY_NOINLINE HWY_FLATTEN Result finish(State& state, float weight_sum) const {
    const S share = S::all(1 / weight_sum);
    const auto check = [](auto r, auto q) HWY_ATTR {
      return hn::IfThenElse(hn::And(hn::Lt(r, splat(least_mean_ratio)), hn::Gt(q, splat(0.0F))), hn::NaN(Tag<float>()),
                            q);
    };
    const auto of_mean = sum_steps<float>(steps_.count, [&](Index step, auto& to) HWY_ATTR {
      const S ratios = (S::from(state.mean, step) - state.excess) * share;
      const S pivot = S::from(probabilities_of(state), step);
      to.first = mul_add(each(check, ratios, pivot), divergence_term(ratios), to.first);
      (mul_add(pivot, ratios, pivot) * S::all(1 / sum_scale<float>)).to(state.mean, step);
      ratios.to(ratios_of(state), step);
    });
    const float scale = direct_.softmax().inverse_temperature;
    S squared_shift = state.squared_shift * share * S::all(scale * scale);
    if (has_rounded_scores_) {
      const auto add_rounding = [](auto shift, auto divergence) HWY_ATTR {
        return hn::IfThenElse(divergence > splat(0.0F), shift + splat(1.0F), shift);
      };
      squared_shift = each(add_rounding, squared_shift, state.unnormalized_divergence);
    }
    return {
        .epistemic = state.divergence * share - steps_.arrangement.sum(of_mean.first) * S::all(1 / sum_scale<float>),
        .divergence = state.unnormalized_divergence * share,
        .squared_shift = squared_shift};
  }

  [[nodiscard]] float* ratios_of(const State& state) const { return scores_of(state); }
  [[nodiscard]] const Steps<float>& steps() const { return steps_; }

 private:
  [[nodiscard]] float* probabilities_of(const State& state) const { return state.mean + size_; }
  [[nodiscard]] float* scores_of(const State& state) const { return state.mean + 2 * size_; }

  HWY_NOINLINE void set_pivot(State& state, LoadedDraw<float> draw) const {
    const float temperature = 1 / direct_.softmax().inverse_temperature;
    state.peak = steps_.peaks(draw.scores);
    const S floor = has_logits_ ? state.peak - S::all(pivot_reach * temperature) : S::all(0);
    S sum = S::all(0);
    for (Index step = 0; step < steps_.count; ++step) {
      max_of(S::from(draw.scores, step), floor).to(scores_of(state), step);
      sum = sum + S::from(draw.scores, step);
      S::all(0).to(state.mean, step);
    }
    state.sum = steps_.arrangement.sum(sum);
    Direct<float>::State pivot{.mean = probabilities_of(state), .entropy = {}, .excess = {}};
    draw.weight = 1;
    draw.left = 1;
    direct_.add(pivot, draw);
    const auto check = [&](auto peak, auto entropy) HWY_ATTR {
      const auto is_usable = hn::Abs(peak) < splat(greatest_pivot_logit * temperature);
      return hn::IfThenElse(is_usable, entropy - entropy, hn::NaN(Tag<float>()));
    };
    state.divergence = each(check, state.peak, pivot.entropy);
    state.unnormalized_divergence = state.squared_shift = state.excess = S::all(0);
  }

  // A draw's score for the class that leads in the pivot. Ratios are taken against it, so that they stay small.
  HWY_INLINE S score_of_leader(const State& state, const float* scores) const {
    const auto pick = [](auto found, auto score, auto pivot, auto peak)
                          HWY_ATTR { return hn::IfThenElse(pivot == peak, score, found); };
    const float* pivot = scores_of(state);
    const S peak = state.peak;
    S found = S::all(-std::numeric_limits<float>::infinity());
    for (Index step = 0; step < steps_.count; ++step)
      found = each(pick, found, S::from(scores, step), S::from(pivot, step), peak);
    return steps_.arrangement.max(found);
  }

  // These two replace scores with ratios r, and return the sums of q r and of q f(r).
  HWY_INLINE Sums<float> ratios_of_logits(const State& state, const LoadedDraw<float>& draw, const S shift) const {
    const float* pivot = scores_of(state);
    const float* probabilities = probabilities_of(state);
    float* scores = draw.scores;
    const Prefetch ahead = draw.ahead;
    const float scale = direct_.softmax().inverse_temperature;
    return sum_steps<float>(steps_.count, [&](Index step, auto& to) HWY_ATTR {
      ahead(step);
      S logs = (S::from(scores, step) - S::from(pivot, step)) - shift;
      if (scale != 1) logs = logs * S::all(scale);
      S curvature;
      polynomial_of_each(logs.at, curvature.at, expm1_c0, expm1_c1, expm1_c2, expm1_c3, expm1_c4);
      curvature = curvature * (logs * logs);
      S ratios = logs + curvature;
      if (HWY_UNLIKELY(!all_within(logs, small_log_ratio))) extend_to_large(logs, ratios, curvature);
      ratios.to(scores, step);
      const S q = S::from(probabilities, step);
      to.first = mul_add(q, ratios, to.first);
      to.second =
          mul_add(q, each([](auto u, auto r, auto g) HWY_ATTR { return hn::MulSub(u, r, g); }, logs, ratios, curvature),
                  to.second);
    });
  }

  // Mends e^u - 1 and e^u - 1 - u where u is too large for the polynomial.
  static HWY_INLINE void extend_to_large(S& logs, S& ratios, S& curvature) {
    for (int j = 0; j < strip_count; ++j) {
      const auto u = at_least(logs.at[j], splat(-exp_limit<float>));
      const auto is_large = hn::Abs(u) > splat(small_log_ratio);
      const auto r =
          hn::IfThenElse(u > splat(greatest_log_ratio), hn::NaN(Tag<float>()), exp_in_range(u) - splat(1.0F));
      logs.at[j] = u;
      ratios.at[j] = hn::IfThenElse(is_large, r, ratios.at[j]);
      curvature.at[j] = hn::IfThenElse(is_large, r - u, curvature.at[j]);
    }
  }

  HWY_NOINLINE Sums<float> ratios_of_probabilities(const State& state, const LoadedDraw<float>& draw,
                                                   const S& shift) const {
    const S scale = S::all(1) / (S::all(1) + shift);
    const auto gain = [](auto p, auto pivot) HWY_ATTR {
      const auto relative = hn::IfThenZeroElse(p == pivot, (p - pivot) / pivot);
      return hn::IfThenElse(p < splat(0.0F), hn::NaN(Tag<float>()), relative);
    };
    return sum_steps<float>(steps_.count, [&](Index step, auto& to) HWY_ATTR {
      draw.ahead(step);
      const S ratios = (each(gain, S::from(draw.scores, step), S::from(scores_of(state), step)) - shift) * scale;
      ratios.to(draw.scores, step);
      const S q = S::from(probabilities_of(state), step);
      to.first = mul_add(q, ratios, to.first);
      to.second = mul_add(q, divergence_term(ratios), to.second);
    });
  }

  Direct<float> direct_;
  Steps<float> steps_;
  Index size_;
  bool has_logits_;
  bool has_rounded_scores_;
};

}  // namespace incerta::HWY_NAMESPACE::inline uncertainty
HWY_AFTER_NAMESPACE();

#endif
