#pragma once

// Warm-up: the adaptation of a chain's mass matrix and step size.

#include <cmath>

#include "kernels/sampling/chains.hpp"

namespace incerta::inline sampling {

/// One chain's vectors, and the team that works on them.
template <class Real, class Team>
struct ChainVectors {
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
  INCERTA_HOST_DEVICE Metric(const ChainVectors<Real, Team>& vectors, const SamplerConfig& config)
      : v_(vectors), factor_(config.dense ? v_[Slot::levels] + 3 * config.max_depth * v_.pitch : nullptr) {}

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

  /// Estimates the metric from the window's `count` draws. The diagonal is sqrt(variance of the position / variance of
  /// the gradient), which minimises the Fisher divergence from a standard normal, and is exact for an independent
  /// Gaussian after only two draws.
  INCERTA_HOST_DEVICE void update(int count) const {
    const Real* position_squares = v_[Slot::position_squares];
    const Real* gradient_squares = v_[Slot::gradient_squares];
    Real* scale = v_[Slot::scale];
    v_.each([=](int i) {
      const Real sd = std::sqrt(position_squares[i] / static_cast<Real>(count));
      const Real estimate =
          gradient_squares[i] > 0 ? std::sqrt(std::sqrt(position_squares[i]) / std::sqrt(gradient_squares[i])) : sd;
      if (estimate > 0 && std::isfinite(estimate)) scale[i] = estimate;
    });
    if (factor_ == nullptr) return;
    const int fewest_for_covariance = 3 * v_.size + 5;
    if (count >= fewest_for_covariance) return factor_covariance(count);
    factor_diagonal();
  }

  /// The size of the window's gradients under the present diagonal. A stable step is inversely proportional to it.
  [[nodiscard]] INCERTA_HOST_DEVICE Real gradient_norm() const {
    const Real* gradient_squares = v_[Slot::gradient_squares];
    const Real* scale = v_[Slot::scale];
    return std::sqrt(v_.team.sum(v_.size, [=](int i) { return scale[i] * gradient_squares[i] * scale[i]; }));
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

  // The Cholesky factor of the covariance plus a little of each conditional variance, 1 / variance of the gradient.
  // Unlike a ridge, that has the posterior's own scale even in its narrowest direction. A variance below the diagonal's
  // estimate has not been explored yet, and is raised to it.
  INCERTA_HOST_DEVICE void factor_covariance(int count) const {
    const auto schur_entry = [&](int i, int j) {
      Real rest = scatter()[j * v_.size + i] / static_cast<Real>(count);
      for (int k = 0; k < j; ++k) rest -= factor_[i * v_.size + k] * factor_[j * v_.size + k];
      return rest;
    };
    for (int j = 0; j < v_.size; ++j) {
      v_.team.sync();
      const Real variance = v_[Slot::scale][j] * v_[Slot::scale][j];
      const Real gradient_squares = v_[Slot::gradient_squares][j];
      const Real conditional =
          gradient_squares > 0 ? smaller(variance, static_cast<Real>(count) / gradient_squares) : variance;
      const Real unexplored = variance - scatter()[j * v_.size + j] / static_cast<Real>(count);
      const Real pivot = std::sqrt(larger<Real>(schur_entry(j, j), 0) +
                                   larger(unexplored, conditional * v_.size / static_cast<Real>(count)));
      v_.each([&](int i) { set(i, j, i < j ? 0 : i == j ? pivot : schur_entry(i, j) / pivot); });
    }
  }

  ChainVectors<Real, Team> v_;
  Real* factor_;
};

/// The mass matrix is learnt in windows that double in length, and the rest of warm-up settles the step size.
struct WarmupSchedule {
  int warmup;

  /// The last seventh of warm-up is left for the step size.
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

/// A Robbins-Monro update of the log step size. Its gain falls only when the error changes sign (Kesten's rule), so it
/// crosses orders of magnitude quickly, and then settles on the target; dual averaging ends well above the target.
INCERTA_HOST_DEVICE inline void adapt_step_size(ChainState& state, double acceptance, double target) {
  constexpr double first_gain = 0.7;
  constexpr double gain_decay = 0.5;
  constexpr double least_gain = 0.01;
  constexpr double largest_log_fall = 1.5;
  constexpr double largest_log_rise = 1.0;
  constexpr double least_step_size = 1e-30;
  constexpr double greatest_step_size = 1e30;
  const double error = (acceptance - target) / (1 - target);
  if (state.step_was_rising != (error > 0)) ++state.sign_changes;
  state.step_was_rising = error > 0;
  const double gain = first_gain / (1 + gain_decay * state.sign_changes) + least_gain;
  const double log_change = larger(-largest_log_fall, smaller(gain * error, largest_log_rise));
  state.step_size = smaller(greatest_step_size, larger(least_step_size, state.step_size * std::exp(log_change)));
}

}  // namespace incerta::inline sampling
