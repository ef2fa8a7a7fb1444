#pragma once

// Markowitz's problem without limits on the number or the least size of holdings, by a primal active-set method:
//   minimise x' C x / 2 - tolerance * means' x,  with sum(x) = 1 and 0 <= x <= max_weight.

#include <vector>

#include "incerta/portfolio.hpp"

namespace incerta::inline portfolio {

/// Whether the covariance is positive semidefinite but for rounding, which makes the problem convex.
bool is_convex(Context& ctx, const Market& market);

struct ConvexPortfolio {
  std::vector<double> weights;
  /// Whether the weights meet the Karush-Kuhn-Tucker conditions, but for rounding.
  bool is_optimal = false;
  /// Whether that rounding is small beside what the means add to the objective.
  bool mean_is_resolved = false;
};

/// Each solution is the start of the next, so a nearby tolerance takes few steps.
class ActiveSetSolver {
 public:
  /// `max_weight` must allow the weights to sum to 1.
  ActiveSetSolver(const Market& market, double max_weight);

  /// The risk tolerance at which the range of the means weighs as much as a usual variance.
  [[nodiscard]] double usual_tolerance() const { return variance_scale_ / (mean_range_ > 0 ? mean_range_ : 1); }
  ConvexPortfolio solve(double tolerance);

 private:
  [[nodiscard]] const double* covariances(Index asset) const { return &market_.covariance[asset * assets_]; }
  void update_gradient(double tolerance);
  bool free_asset(Index asset, bool may_be_dependent);
  void bind(Index place);
  [[nodiscard]] std::vector<double> solved(std::vector<double> values) const;
  bool take_newton_step();
  [[nodiscard]] std::vector<Index> violators(double slack) const;

  const Market& market_;
  Index assets_;
  double max_weight_;
  double variance_scale_ = 0;
  double greatest_risk_ = 0;
  double mean_range_ = 0;
  double best_mean_ = 0;
  std::vector<double> weights_;
  /// C x, and the objective's gradient.
  std::vector<double> risks_;
  std::vector<double> gradient_;
  /// The assets that are not held at a bound, and the rows of the Cholesky factor of their covariance plus a constant.
  /// The constant changes no step that keeps the sum, and makes a riskless asset like any other.
  std::vector<Index> free_;
  std::vector<bool> is_free_;
  std::vector<std::vector<double>> factor_;
};

}  // namespace incerta::inline portfolio
