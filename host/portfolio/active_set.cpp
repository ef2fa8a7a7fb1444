#include "host/portfolio/active_set.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/core/dispatch.hpp"
#include "kernels/core/element.hpp"
#include "kernels/core/matrix_product.hpp"
#include "kernels/core/team.hpp"

namespace incerta::inline portfolio {
namespace {

double dot(const double* a, const double* b, Index count) {
  return SingleThread::sum(static_cast<int>(count), [=](int i) { return a[i] * b[i]; });
}

void add_multiple(double factor, const double* from, Index count, double* to) {
  SingleThread::each(static_cast<int>(count), [=](int i) { to[i] += factor * from[i]; });
}

double sum_of(const std::vector<double>& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

}  // namespace

// Cholesky's method on the correlations, a panel of rows at a time, so that matrix products do nearly all of it.
bool is_convex(Context& ctx, const Market& market) {
  constexpr double rounding_margin = 1e-9;
  constexpr Index panel_rows = 32;
  const Index n = std::ssize(market.means);
  std::vector<double> scales(n);
  for (Index i = 0; i < n; ++i) {
    const double variance = market.covariance[i * (n + 1)];
    scales[i] = variance > 0 ? 1 / std::sqrt(variance) : 0;
  }
  const auto upper = std::make_unique_for_overwrite<double[]>(n * n);
  std::vector<double> left(panel_rows * n);
  for (Index first = 0; first < n; first += panel_rows) {
    const Index rows = std::min(panel_rows, n - first);
    for (Index i = first; i < first + rows; ++i) {
      for (Index j = first; j < n; ++j) upper[i * n + j] = market.covariance[i * n + j] * scales[i] * scales[j];
      upper[i * (n + 1)] = 1 + rounding_margin;
    }
    for (Index k = 0; k < first; ++k) {
      for (Index i = 0; i < rows; ++i) left[i * first + k] = -upper[k * n + first + i];
    }
    const View<double, 2> all(upper.get(), {n, n});
    const View<double, 2> right = all.slice(1, first, n - first);
    if (first > 0)
      multiply(host_backend(ctx), {left.data(), {rows, first}}, right.slice(0, 0, first), right.slice(0, first, rows),
               Blas::Result::adds);
    for (Index i = first; i < first + rows; ++i) {
      for (Index k = first; k < i; ++k) add_multiple(-all(k, i), &all(k, i), n - i, &all(i, i));
      if (!(all(i, i) > 0)) return false;
      const double scale = 1 / std::sqrt(all(i, i));
      for (Index j = i; j < n; ++j) all(i, j) *= scale;
    }
  }
  return true;
}

// The first portfolio fills the assets with the best means.
ActiveSetSolver::ActiveSetSolver(const Market& market, double max_weight)
    : market_(market),
      assets_(std::ssize(market.means)),
      max_weight_(max_weight),
      weights_(assets_),
      risks_(assets_),
      gradient_(assets_),
      is_free_(assets_) {
  std::vector<double> variances(assets_);
  for (Index i = 0; i < assets_; ++i) variances[i] = covariances(i)[i];
  constexpr double riskless_share = 1e-16;
  const double greatest_variance = std::ranges::max(variances);
  greatest_risk_ = std::sqrt(greatest_variance);
  std::erase_if(variances, [=](double variance) { return variance <= riskless_share * greatest_variance; });
  std::ranges::sort(variances);
  variance_scale_ = variances.empty() ? 1 : variances[variances.size() / 2];
  std::vector<Index> order(assets_);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index i) { return market.means[i]; });
  best_mean_ = market.means[order.front()];
  mean_range_ = best_mean_ - market.means[order.back()];
  const Index full = std::min(assets_ - 1, static_cast<Index>(1 / max_weight));
  for (Index place = 0; place < full; ++place) weights_[order[place]] = max_weight;
  weights_[order[full]] = std::clamp(1 - static_cast<double>(full) * max_weight, 0.0, max_weight);
  free_asset(order[full], true);
}

void ActiveSetSolver::update_gradient(double tolerance) {
  std::ranges::fill(risks_, 0);
  for (Index i = 0; i < assets_; ++i) {
    if (weights_[i] > 0) add_multiple(weights_[i], covariances(i), assets_, risks_.data());
  }
  for (Index i = 0; i < assets_; ++i) gradient_[i] = risks_[i] - tolerance * (market_.means[i] - best_mean_);
}

// An asset that the free ones can mimic gets a tiny pivot. The next step is then long, and ends at a bound.
bool ActiveSetSolver::free_asset(Index asset, bool may_be_dependent) {
  constexpr double least_pivot_share = 1e-13;
  constexpr double independent_share = 1e-9;
  const Index count = std::ssize(free_);
  std::vector<double> row(count + 1);
  for (Index k = 0; k < count; ++k)
    row[k] = (covariances(asset)[free_[k]] + variance_scale_ - dot(factor_[k].data(), row.data(), k)) / factor_[k][k];
  const double diagonal = covariances(asset)[asset] + variance_scale_;
  const double pivot = diagonal - dot(row.data(), row.data(), count);
  if (pivot < independent_share * diagonal && !may_be_dependent) return false;
  row[count] = std::sqrt(std::max(pivot, least_pivot_share * diagonal));
  factor_.push_back(std::move(row));
  free_.push_back(asset);
  is_free_[asset] = true;
  return true;
}

// Takes a row out of the factor. Givens rotations make the later rows a triangle again.
void ActiveSetSolver::bind(Index place) {
  is_free_[free_[place]] = false;
  free_.erase(free_.begin() + place);
  factor_.erase(factor_.begin() + place);
  std::vector<std::pair<double, double>> rotations;
  for (Index i = place; i < std::ssize(free_); ++i) {
    std::vector<double>& row = factor_[i];
    for (Index k = place; k < i; ++k) {
      const auto [cosine, sine] = rotations[k - place];
      const double first = cosine * row[k] + sine * row[k + 1];
      row[k + 1] = cosine * row[k + 1] - sine * row[k];
      row[k] = first;
    }
    const double length = std::hypot(row[i], row[i + 1]);
    rotations.emplace_back(row[i] / length, row[i + 1] / length);
    row[i] = length;
    row.pop_back();
  }
}

// The solution for the factor alone, without its transpose.
std::vector<double> ActiveSetSolver::solved(std::vector<double> values) const {
  for (Index k = 0; k < std::ssize(free_); ++k)
    values[k] = (values[k] - dot(factor_[k].data(), values.data(), k)) / factor_[k][k];
  return values;
}

// Moves the free weights toward their best values with the same sum, and says whether a bound stopped them. The
// gradient of the free assets is kept, but for a constant.
bool ActiveSetSolver::take_newton_step() {
  const Index count = std::ssize(free_);
  if (count == 1) return false;
  std::vector<double> step(count);
  for (Index k = 0; k < count; ++k) step[k] = gradient_[free_[0]] - gradient_[free_[k]];
  step = solved(std::move(step));
  const std::vector<double> ones = solved(std::vector(count, 1.0));
  add_multiple(-dot(ones.data(), step.data(), count) / dot(ones.data(), ones.data(), count), ones.data(), count,
               step.data());
  for (Index k = count - 1; k >= 0; --k) {
    step[k] /= factor_[k][k];
    add_multiple(-step[k], factor_[k].data(), k, step.data());
  }
  *std::ranges::max_element(step, {}, [](double value) { return std::fabs(value); }) -= sum_of(step);

  double length = 1;
  Index blocking = -1;
  for (Index k = 0; k < count; ++k) {
    const double room = step[k] > 0 ? max_weight_ - weights_[free_[k]] : weights_[free_[k]];
    if (room >= length * std::fabs(step[k])) continue;
    length = room / std::fabs(step[k]);
    blocking = k;
  }
  const double reference = gradient_[free_[0]];
  for (Index k = 0; k < count; ++k) {
    weights_[free_[k]] = std::clamp(weights_[free_[k]] + length * step[k], 0.0, max_weight_);
    gradient_[free_[k]] = (gradient_[free_[k]] - reference) * (1 - length);
  }
  if (blocking < 0) return false;
  weights_[free_[blocking]] = step[blocking] > 0 ? max_weight_ : 0;
  bind(blocking);
  return true;
}

// The assets that would gain by a trade with the first free one, from the keenest.
std::vector<Index> ActiveSetSolver::violators(double slack) const {
  const auto gain = [&](Index i) {
    const double excess = gradient_[i] - gradient_[free_[0]];
    return is_free_[i] ? std::fabs(excess) : weights_[i] > 0 ? excess : -excess;
  };
  std::vector<Index> found;
  for (Index i = 0; i < assets_; ++i) {
    if (gain(i) > slack) found.push_back(i);
  }
  std::ranges::stable_sort(found, std::greater(), gain);
  return found;
}

// Each round takes an exact gradient, so rounding in the factor slows the method and cannot mislead it.
ConvexPortfolio ActiveSetSolver::solve(double tolerance) {
  constexpr double rounding_share = 1e-13;
  constexpr double mean_precision = 1e-6;
  const Index most_rounds = 100 + 10 * assets_;
  ConvexPortfolio result;
  for (Index round = 0;; ++round) {
    update_gradient(tolerance);
    double spread = 0;
    for (Index i = 0; i < assets_; ++i) spread += weights_[i] * std::sqrt(covariances(i)[i]);
    // A portfolio that is nearly all cash has next to no rounding, but at a tolerance of 0 it has no other scale.
    const double means = tolerance * mean_range_;
    const double slack = rounding_share * (spread * greatest_risk_ + (means > 0 ? means : variance_scale_));
    result.mean_is_resolved = slack <= mean_precision * tolerance * mean_range_ || mean_range_ == 0;
    const std::vector<Index> keen = violators(slack);
    result.is_optimal = keen.empty();
    if (result.is_optimal || round == most_rounds) break;
    // Freeing many assets at once saves gradients, but only the best of the free weights show which would gain.
    const bool is_stationary = std::ranges::none_of(keen, [&](Index i) { return is_free_[i]; });
    const Index wanted = is_stationary ? std::min(std::ssize(keen), 1 + std::ssize(free_) / 4) : 0;
    for (Index k = 0; k < wanted; ++k) free_asset(keen[k], k == 0);
    while (take_newton_step()) {
    }
  }
  result.weights = weights_;
  return result;
}

}  // namespace incerta::inline portfolio
