#pragma once

// The arithmetic of the entropy reduction for a team of threads that shares each row of scores.

#include "kernels/core/cuda/warp.cuh"
#include "kernels/uncertainty/entropy.hpp"

namespace incerta::inline uncertainty {

/// How many threads share one point: a lane group, or past a warp the whole block.
struct PointTeam {
  int log_size;

  [[nodiscard]] INCERTA_HOST_DEVICE int size() const { return 1 << log_size; }
  [[nodiscard]] __device__ int member() const { return LaneGroup(size()).member(); }
  [[nodiscard]] __device__ Index number() const { return global_thread() >> log_size; }

  template <class T, class Combine = Plus>
  __device__ T reduce(T value, Combine combine = {}) const {
    return size() <= warp_lanes ? LaneGroup(size()).reduce(value, combine) : reduce_block(value, combine);
  }
};

// The hardware's approximations suffice in float, since the pass keeps only results that are robust to their error.
__device__ inline float fast_exp(float x) { return __expf(x); }
__device__ inline double fast_exp(double x) { return exp(x); }
__device__ inline float fast_log(float x) { return __logf(x); }
__device__ inline double fast_log(double x) { return log(x); }
__device__ inline float fast_divide(float a, float b) { return __fdividef(a, b); }
__device__ inline double fast_divide(double a, double b) { return a / b; }

/// The score of a class that is not there.
template <Scores Kind, class T>
__device__ constexpr T padding_score() {
  if constexpr (Kind == Scores::probabilities) {
    return T{};
  } else if constexpr (std::is_floating_point_v<T>) {
    return -static_cast<T>(infinity);
  } else {
    return T{std::is_same_v<T, Float16> ? 0xFC00 : 0xFF80};  // The bits of -infinity.
  }
}

/// Adds a class to `row_sums` and returns its unnormalised probability. `peak` is the row's greatest logit.
template <Scores Kind, class Real>
__device__ Real add_class(EntropySums<Real>& row_sums, Real score, Real peak) {
  if constexpr (Kind == Scores::logits) {
    constexpr Real underflow = -800;  // A masked class then adds 0 * -800, not 0 * -infinity. NaN stays.
    const Real gap = score - peak < underflow ? underflow : score - peak;
    const Real mass = fast_exp(gap);
    if (gap < 0) {
      row_sums.minor += mass;
    } else {
      row_sums.major += mass;
    }
    row_sums.moment -= mass * gap;
    return mass;
  } else {
    const bool leads = score > static_cast<Real>(major_probability);
    const Real small = leads ? 0 : score;
    row_sums.major += leads ? score : 0;
    row_sums.minor += small;
    row_sums.moment -= small * fast_log(small == 0 ? 1 : small);
    return score;
  }
}

/// The entropy of a row, or NaN if the row was bad.
template <Scores Kind, class Real>
__device__ Real entropy_of(const EntropySums<Real>& row_sums) {
  const Real sum = row_sums.sum();
  if constexpr (Kind == Scores::logits) {
    return std::log1p(row_sums.major - 1 + row_sums.minor) + fast_divide(row_sums.moment, sum);
  } else {
    if (!(std::fabs(sum - 1) <= static_cast<Real>(probability_slack))) return static_cast<Real>(not_a_number);
    const Real leader =
        row_sums.major > 0 ? row_sums.major * std::log1p(fast_divide(row_sums.minor, row_sums.major)) : 0;
    return fast_divide(row_sums.moment + row_sums.minor * fast_log(sum) + leader, sum);
  }
}

}  // namespace incerta::inline uncertainty
