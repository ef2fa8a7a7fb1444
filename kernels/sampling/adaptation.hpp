#pragma once

// What a walker learns in warm-up: its mass matrix and its step size.

#include <cmath>

#include "kernels/sampling/walkers.hpp"

namespace incerta::inline sampling {

/// One walker's vectors, and the team that works on them.
template <class Real, class Team>
struct WalkerVectors {
  Team team;
  Real* first;
  int size;
  int pitch;

  INCERTA_HOST_DEVICE Real* operator[](Slot slot) const { return first + Index{pitch} * static_cast<int>(slot); }
  template <class Body>
  INCERTA_HOST_DEVICE void each(const Body& body) const {
    team.each(size, body);
  }
  INCERTA_HOST_DEVICE void copy(const Real* from, Real* to) const {
    each([=](int i) { to[i] = from[i]; });
  }
};

/// The inverse mass matrix as L L^T. A whitened momentum p moves the position along L p, and feels the force L^T g.
template <class Real, class Team>
class Metric {
 public:
  INCERTA_HOST_DEVICE Metric(const WalkerVectors<Real, Team>& vectors, const WalkRules& rules)
      : v_(vectors), factor_(rules.dense ? v_[Slot::levels] + 3 * rules.max_depth * v_.pitch : nullptr) {}

  INCERTA_HOST_DEVICE void kick(Real time, const Real* gradient, Real* momentum) const {
    add_scaled(time, factor_, gradient, momentum);
  }
  INCERTA_HOST_DEVICE void drift(Real time, const Real* momentum, Real* position) const {
    add_scaled(time, factor_ != nullptr ? transposed() : nullptr, momentum, position);
  }

  INCERTA_HOST_DEVICE void reset() const {
    Real* scale = v_[Slot::scale];
    v_.each([=](int i) { scale[i] = 1; });
    if (factor_ != nullptr) factor_diagonal();
  }

  /// Adds the draw to the window's moments, by Welford's rule. `count` includes it.
  INCERTA_HOST_DEVICE void observe(int count) const {
    if (factor_ != nullptr) observe_pairs(count);
    observe(count, v_[Slot::draw], v_[Slot::position_mean], v_[Slot::position_squares]);
    observe(count, v_[Slot::draw_gradient], v_[Slot::gradient_mean], v_[Slot::gradient_squares]);
  }

  /// The diagonal is sqrt(variance of the position / variance of the gradient), which minimises the Fisher divergence
  /// from a standard normal, and is exact for an independent Gaussian after only two draws.
  INCERTA_HOST_DEVICE void learn(int count) const {
    const Real* spread = v_[Slot::position_squares];
    const Real* steepness = v_[Slot::gradient_squares];
    Real* scale = v_[Slot::scale];
    v_.each([=](int i) {
      const Real sd = std::sqrt(spread[i] / static_cast<Real>(count));
      const Real learnt = steepness[i] > 0 ? std::sqrt(std::sqrt(spread[i]) / std::sqrt(steepness[i])) : sd;
      if (learnt > 0 && std::isfinite(learnt)) scale[i] = learnt;
    });
    if (factor_ == nullptr) return;
    if (count >= 3 * v_.size + 5) return factor_covariance(count);
    factor_diagonal();
  }

  /// The size of the window's gradients under the present diagonal. A stable step is inversely proportional to it.
  [[nodiscard]] INCERTA_HOST_DEVICE Real stiffness() const {
    const Real* steepness = v_[Slot::gradient_squares];
    const Real* scale = v_[Slot::scale];
    return std::sqrt(v_.team.sum(v_.size, [=](int i) { return scale[i] * steepness[i] * scale[i]; }));
  }

 private:
  [[nodiscard]] INCERTA_HOST_DEVICE Real* transposed() const { return factor_ + v_.pitch * v_.pitch; }
  [[nodiscard]] INCERTA_HOST_DEVICE Real* scatter() const { return factor_ + 2 * v_.pitch * v_.pitch; }

  INCERTA_HOST_DEVICE void add_scaled(Real time, const Real* matrix, const Real* from, Real* to) const {
    if (matrix != nullptr) return v_.team.add_product(v_.size, time, matrix, from, to);
    const Real* scale = v_[Slot::scale];
    v_.each([=](int i) { to[i] += time * scale[i] * from[i]; });
  }

  INCERTA_HOST_DEVICE void observe(int count, const Real* value, Real* mean, Real* squares) const {
    v_.each([=](int i) {
      const Real change = count == 1 ? 0 : value[i] - mean[i];
      mean[i] = count == 1 ? value[i] : mean[i] + change / static_cast<Real>(count);
      squares[i] = count == 1 ? 0 : squares[i] + change * (value[i] - mean[i]);
    });
  }

  INCERTA_HOST_DEVICE void observe_pairs(int count) const {
    const Real* value = v_[Slot::draw];
    const Real* mean = v_[Slot::position_mean];
    const Real share = static_cast<Real>(count - 1) / static_cast<Real>(count);
    v_.team.sync();
    for (int j = 0; j < v_.size; ++j) {
      Real* row = scatter() + j * v_.size;
      v_.each([=](int i) { row[i] = count == 1 ? 0 : row[i] + share * (value[j] - mean[j]) * (value[i] - mean[i]); });
    }
    v_.team.sync();
  }

  INCERTA_HOST_DEVICE void set(int row, int column, Real value) const {
    factor_[row * v_.size + column] = value;
    transposed()[column * v_.size + row] = value;
  }

  INCERTA_HOST_DEVICE void factor_diagonal() const {
    v_.each([&](int i) {
      for (int j = 0; j < v_.size; ++j) set(i, j, i == j ? v_[Slot::scale][i] : 0);
    });
  }

  // Cholesky's, of the covariance plus a little of each conditional variance, 1 / variance of the gradient. Unlike a
  // ridge, that has the posterior's own scale even in its narrowest direction. A variance below the diagonal's
  // estimate has not been explored yet, and is raised to it.
  INCERTA_HOST_DEVICE void factor_covariance(int count) const {
    const auto left_of = [&](int i, int j) {
      Real rest = scatter()[j * v_.size + i] / static_cast<Real>(count);
      for (int k = 0; k < j; ++k) rest -= factor_[i * v_.size + k] * factor_[j * v_.size + k];
      return rest;
    };
    for (int j = 0; j < v_.size; ++j) {
      v_.team.sync();
      const Real variance = v_[Slot::scale][j] * v_[Slot::scale][j];
      const Real steepness = v_[Slot::gradient_squares][j];
      const Real conditional = steepness > 0 ? smaller(variance, static_cast<Real>(count) / steepness) : variance;
      const Real unexplored = variance - scatter()[j * v_.size + j] / static_cast<Real>(count);
      const Real pivot = std::sqrt(larger<Real>(left_of(j, j), 0) +
                                   larger(unexplored, conditional * v_.size / static_cast<Real>(count)));
      v_.each([&](int i) { set(i, j, i < j ? 0 : i == j ? pivot : left_of(i, j) / pivot); });
    }
  }

  WalkerVectors<Real, Team> v_;
  Real* factor_;
};

/// The mass matrix is learnt in windows that double in length, and the rest of warm-up settles the step size.
struct WarmupSchedule {
  int warmup;

  [[nodiscard]] INCERTA_HOST_DEVICE int last_window_end() const { return warmup - warmup / 7 - 1; }
  [[nodiscard]] INCERTA_HOST_DEVICE bool ends_window(int finished) const {
    constexpr int shortest = 10;
    int end = last_window_end();
    while (end > finished) end /= 2;
    return end == finished && end >= shortest;
  }
  /// The step size that is kept is the geometric mean of this many last ones.
  [[nodiscard]] INCERTA_HOST_DEVICE int averaged() const { return warmup / 10 + 1; }
};

/// A Robbins-Monro step on the logarithm. Its gain falls only when the error changes sign (Kesten's rule), so it
/// crosses orders of magnitude quickly, and then settles on the target; dual averaging ends well above it.
INCERTA_HOST_DEVICE inline void adapt_step_size(Walker& walker, double acceptance, double target) {
  const double error = (acceptance - target) / (1 - target);
  if (walker.step_was_rising != (error > 0)) ++walker.reversals;
  walker.step_was_rising = error > 0;
  const double gain = 0.7 / (1 + 0.5 * walker.reversals) + 0.01;
  walker.step_size =
      smaller(1e30, larger(1e-30, walker.step_size * std::exp(larger(-1.5, smaller(gain * error, 1.0)))));
}

}  // namespace incerta::inline sampling
