#pragma once

// The direct and the pivoted method for a team of threads that shares a point, wherever it holds the classes.

#include <cfloat>

#include "kernels/uncertainty/held_classes.cuh"

namespace incerta::inline uncertainty {

// The hardware's approximations suffice in float, since a method keeps only results that are robust to their error.
__device__ inline float fast_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
__device__ inline double fast_exp2(double x) { return exp2(x); }
__device__ inline float fast_log(float x) { return __logf(x); }
__device__ inline double fast_log(double x) { return log(x); }
__device__ inline float fast_divide(float a, float b) { return __fdividef(a, b); }
__device__ inline double fast_divide(double a, double b) { return a / b; }

/// NaN stays.
template <class Real>
__device__ Real at_least(Real x, Real floor) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (std::is_same_v<Real, float>) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(floor));
    return x;
  }
#endif
  return x < floor ? floor : x;
}

/// (1 + r) log(1 + r) - r, to 3e-6 of itself. Near 0 it is a series in r / (2 + r).
__device__ inline float divergence_term(float r) {
  const float t = fast_divide(r, 2 + r);
  const float s = t * t;
  const float series = 1.0F / 3 + s * (1.0F / 5 + s * (1.0F / 7 + s * (1.0F / 9 + s * (1.0F / 11))));
  return s <= 1.0F / 9 ? r * t * (1 + (t + s) * series) : (1 + r) * fast_log(at_least(1 + r, FLT_MIN)) - r;
}

template <class Real, int Count>
struct Sums {
  Real of[Count];

  __device__ friend Sums operator+(Sums a, const Sums& b) {
    for (int i = 0; i < Count; ++i) a.of[i] += b.of[i];
    return a;
  }
  __device__ friend Sums operator-(Sums a, const Sums& b) {
    for (int i = 0; i < Count; ++i) a.of[i] -= b.of[i];
    return a;
  }
};

/// Sums over a row from which its entropy follows. The leading class is summed apart: added to it, the mass of the
/// others would round away in a confident row, and that mass is what such a row's entropy is made of.
template <class Real>
struct RowSums {
  /// For logits, the one whose mass is 1.
  Real peak;
  Real major;
  Real minor;
  /// The sum of -mass * log(mass), over the minor classes.
  Real moment;

  [[nodiscard]] __device__ Real sum() const { return major + minor; }
};

template <class Held>
class EntropyMethods {
 public:
  using Real = typename Held::Real;
  static constexpr bool logits = Held::has_logits;

  __device__ EntropyMethods(const EntropyJob& job, const PointTeam& team, Real* scratch, Real inverse_temperature)
      : job_(job), team_(team), held_(job, team_, scratch), inverse_temperature_(inverse_temperature) {}

  __device__ TeamMember& team() { return team_; }
  __device__ Held& held() { return held_; }

  /// Loads the pivot, and asks for the next of `count` draws. Each method must start with this.
  __device__ void start(Index point, int count) {
    offset_ = job_.draws.point_offset(point);
    fetched_ = job_.slices.heaviest_of(blockIdx.y);
    left_ = count;
    held_.fetch(job_.draws.draw_offset(fetched_) + offset_);
    advance();
  }

  /// Compares the odds of each thread's first two classes between the first two draws.
  __device__ bool draws_agree() {
    Real next[2];
    held_.peek(next);
    const auto log_odds = [&](Real a, Real b) {
      return logits ? (a - b) * inverse_temperature_ : fast_log(fast_divide(a, b));
    };
    const Real change = std::fabs(log_odds(next[0], next[1]) - log_odds(held_.score(0), held_.score(1)));
    return team_.majority(team_.reduce(std::isnan(change) ? 0 : change < agreeing_log_odds ? 1 : -1) > 0);
  }

  /// Gives the aleatoric part, and leaves the mean in the held sums.
  __device__ Real direct(Real weight_sum) {
    held_.for_each([&](int i) { held_.sum(i) = 0; });
    Real aleatoric = 0;
    for (;; advance()) {
      const Real weight = weight_of_draw();
      Real to_probability;
      aleatoric += weight * row_entropy(to_probability);
      to_probability *= weight;
      held_.for_each([&](int i) { held_.sum(i) += held_.score(i) * to_probability; });
      if (left_ == 0) break;
    }
    if (weight_sum != 1) {
      // Dividing keeps the mean of hard votes exact in double.
      held_.for_each([&](int i) { held_.sum(i) = fast_divide(held_.sum(i), weight_sum); });
    }
    return aleatoric / weight_sum;
  }

  /// Gives the mutual information and its error. It leaves the mean in the held sums, and mean / pivot - 1 in the
  /// scores.
  __device__ float pivoted(float weight_sum, PivotedError& error) {
    const Pivot pivot = set_pivot();
    float divergence = pivot.nan_if_unusable;
    float excess = 0;
    error = {};
    while (left_ > 0) {
      advance();
      float leader = padding_score<true, float>;
      held_.for_each([&](int i) { leader = held_.pivot(i) == pivot.peak ? held_.score(i) : leader; });
      leader = team_.reduce(leader, padding_score<true, float>, Greatest{});
      const float shift = logits ? leader - pivot.peak : (leader - pivot.peak) / pivot.peak;
      const auto sums = team_.reduce(take_ratios(pivot, shift));
      const float own_excess = sums.of[0] / pivot.sum;
      const float own_divergence = sums.of[1] / pivot.sum;
      const float weight = weight_of_draw();
      const float factor = weight / (1 + own_excess);
      divergence += factor * (own_divergence - divergence_term(own_excess));
      if (!logits) divergence += nan_unless_near_one((1 + own_excess) * (1 + shift) * pivot.sum);
      if (std::fabs(shift) * inverse_temperature_ > greatest_shift) divergence = NAN;
      excess += factor * own_excess;
      error.divergence += factor * own_divergence;
      error.squared_shift += weight * shift * shift;
      held_.for_each([&](int i) { held_.sum(i) += factor * held_.score(i); });
    }
    const float share = 1 / weight_sum;
    const float to_probability = 1 / pivot.sum;
    const float of_mean = team_.reduce(held_.template add_up<float>([&](float& to, int i) {
      const float ratio = (held_.sum(i) - excess) * share;
      const float q = pivot_mass(pivot, i) * to_probability;
      to += ratio < least_mean_ratio && q > 0 ? NAN : q * divergence_term(ratio);
      held_.sum(i) = q + q * ratio;
      held_.score(i) = ratio;
    }));
    error.divergence *= share;
    error.squared_shift *= share * inverse_temperature_ * inverse_temperature_;
    if (job_.scores == Scores::sigmoid_probabilities && error.divergence > 0) error.squared_shift += 1;
    return divergence * share - of_mean;
  }

  __device__ Real entropy_of_mean() {
    return entropy_of_probabilities(sum_probabilities([&](int i) { return held_.sum(i); }));
  }

 private:
  static constexpr auto log2_e = static_cast<Real>(1.4426950408889634);

  struct Pivot {
    float peak;
    /// Logits at or below this have no mass.
    float floor;
    float sum;
    float nan_if_unusable;
  };

  // Makes the fetched draw the current one, and asks for the next. The draws go round from the heaviest.
  __device__ void advance() {
    held_.advance();
    current_ = fetched_;
    if (--left_ == 0) return;
    const Range draws = job_.slices.draws_of(blockIdx.y);
    fetched_ = fetched_ + 1 < draws.end() ? fetched_ + 1 : draws.first;
    held_.fetch(job_.draws.draw_offset(fetched_) + offset_);
  }

  [[nodiscard]] __device__ Real weight_of_draw() const {
    return job_.slices.shares != nullptr ? static_cast<Real>(job_.slices.shares[current_]) : 1;
  }

  static __device__ Real nan_unless_near_one(Real sum) {
    return std::fabs(sum - 1) <= static_cast<Real>(probability_slack) ? 0 : static_cast<Real>(not_a_number);
  }

  __device__ Real peak_in_block() {
    Real peak = std::is_same_v<Real, float> ? -FLT_MAX : -DBL_MAX;  // A block's classes may all be masked.
    held_.for_each([&](int i) { peak = Greatest{}(peak, held_.score(i)); });
    return team_.reduce_in_block(peak, Greatest{});
  }

  // The logarithm of a logit's mass, in base 2. That of a masked class is finite, so that it adds 0 to the moment.
  [[nodiscard]] __device__ Real log2_mass(Real logit, Real peak) const {
    constexpr Real underflow = -1100;
    return at_least((logit - peak) * (inverse_temperature_ * log2_e), underflow);
  }

  // The current draw's entropy, or NaN if it is bad. Its scores become masses, and `to_probability` their factor.
  __device__ Real row_entropy(Real& to_probability) {
    if constexpr (!logits) {
      const RowSums<Real> row = sum_probabilities([&](int i) { return held_.score(i); });
      to_probability = fast_divide(1, row.sum());
      return entropy_of_probabilities(row);
    } else {
      const Real peak = peak_in_block();
      const auto sums = team_.reduce_in_block(held_.template add_up<Sums<Real, 3>>([&](Sums<Real, 3>& to, int i) {
        const Real gap = log2_mass(held_.score(i), peak);
        const Real mass = held_.score(i) = fast_exp2(gap);
        to.of[0] += mass;
        if (gap < 0) to.of[1] += mass;
        to.of[2] -= mass * gap;
      }));
      // The major classes each have a mass of exactly 1.
      RowSums<Real> row{peak, std::rint(sums.of[0] - sums.of[1]), sums.of[1], sums.of[2]};
      to_probability = 1;
      if (team_.spans_blocks()) {
        row = team_.reduce_blocks(row, {padding_score<true, Real>, 0, 0, 0},
                                  [this](RowSums<Real> a, RowSums<Real> b) { return joined(a, b); });
        to_probability = fast_exp2(log2_mass(peak, row.peak));
      }
      const Real inverse_sum = fast_divide(1, row.sum());
      to_probability *= inverse_sum;
      return std::log1p(row.major - 1 + row.minor) + row.moment * inverse_sum / log2_e;
    }
  }

  // The sums over two parts of a row of logits, as in online softmax (Milakov and Gimelshein, 2018).
  [[nodiscard]] __device__ RowSums<Real> joined(RowSums<Real> a, RowSums<Real> b) const {
    if (a.peak == b.peak) return {a.peak, a.major + b.major, a.minor + b.minor, a.moment + b.moment};
    const RowSums<Real> high = a.peak > b.peak ? a : b;
    const RowSums<Real> low = a.peak > b.peak ? b : a;
    const Real gap = log2_mass(low.peak, high.peak);
    const Real factor = fast_exp2(gap);
    return {high.peak, high.major, high.minor + factor * low.sum(),
            high.moment + factor * (low.moment - gap * low.sum())};
  }

  template <class Probability>
  __device__ RowSums<Real> sum_probabilities(const Probability& probability) {
    const auto sums = team_.reduce(held_.template add_up<Sums<Real, 3>>([&](Sums<Real, 3>& to, int i) {
      const Real p = probability(i);
      const bool leads = p > static_cast<Real>(major_probability);
      const Real small = leads ? 0 : p;
      to.of[0] += leads ? p : 0;
      to.of[1] += small;
      to.of[2] -= small * fast_log(small == 0 ? 1 : small);
    }));
    return {0, sums.of[0], sums.of[1], sums.of[2]};
  }

  static __device__ Real entropy_of_probabilities(const RowSums<Real>& row) {
    const Real leader = row.major > 0 ? row.major * std::log1p(fast_divide(row.minor, row.major)) : 0;
    return fast_divide(row.moment + row.minor * fast_log(row.sum()) + leader, row.sum()) +
           nan_unless_near_one(row.sum());
  }

  __device__ Pivot set_pivot() {
    Pivot pivot{};
    pivot.peak = team_.reduce_blocks(peak_in_block(), padding_score<true, float>, Greatest{});
    pivot.floor = logits ? pivot.peak - pivot_reach / inverse_temperature_ : 0;
    pivot.sum = team_.reduce(held_.template add_up<float>([&](float& to, int i) {
      held_.pivot(i) = logits ? at_least(held_.score(i), pivot.floor) : held_.score(i) < 0 ? NAN : held_.score(i);
      held_.sum(i) = 0;
      to += pivot_mass(pivot, i);
    }));
    const bool is_too_large = !(std::fabs(pivot.peak) * inverse_temperature_ < greatest_pivot_logit);
    pivot.nan_if_unusable = !logits ? nan_unless_near_one(pivot.sum) : is_too_large ? NAN : 0;
    return pivot;
  }

  // At the floor it underflows to 0.
  __device__ float pivot_mass(const Pivot& pivot, int i) {
    return logits ? fast_exp2((held_.pivot(i) - pivot.peak) * (inverse_temperature_ * log2_e)) : held_.pivot(i);
  }

  // Replaces the scores with their ratios r to the pivot, less 1. Gives this thread's sums of mass * r and mass * f(r).
  __device__ Sums<float, 2> take_ratios(const Pivot& pivot, float shift) {
    const float scale = logits ? inverse_temperature_ : 1 / (1 + shift);
    return held_.template add_up<Sums<float, 2>>([&](Sums<float, 2>& to, int i) {
      float& score = held_.score(i);
      float term;
      if constexpr (logits) {
        const float u = at_least((score - held_.pivot(i) - shift) * scale, -pivot_reach);
        const float near =
            u * u *
            (float{expm1_c0} +
             u * (float{expm1_c1} + u * (float{expm1_c2} + u * (float{expm1_c3} + u * float{expm1_c4}))));
        const float far = u > greatest_log_ratio ? NAN : fast_exp2(u * log2_e) - 1;
        const bool is_small = std::fabs(u) <= small_log_ratio;
        score = is_small ? u + near : far;
        term = u * score - (is_small ? near : far - u);
      } else {
        const float gain = score == held_.pivot(i) ? 0
                           : score < 0             ? NAN
                                                   : fast_divide(score - held_.pivot(i), held_.pivot(i));
        score = (gain - shift) * scale;
        term = divergence_term(score);
      }
      const float mass = pivot_mass(pivot, i);
      to.of[0] += mass * score;
      to.of[1] += mass * term;
    });
  }

  const EntropyJob& job_;
  // A reference from one member to another would move them all from registers to local memory.
  TeamMember team_;
  Held held_;
  Real inverse_temperature_;
  Index offset_ = 0;
  Index fetched_ = 0;
  Index current_ = 0;
  /// The draws after the current one.
  int left_ = 0;
};

}  // namespace incerta::inline uncertainty
