#include "host/markov/solvers/block_solver.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace incerta::inline markov {
namespace {

constexpr double most_direct_work = 4e10;  // About a minute.
// Up to this front width, elimination is tried before iteration.
constexpr Index narrow_front = 4096;
// Limits on states times front width, which bounds the fill-in.
constexpr double area_worth_eliminating = 1.2e9;
constexpr double area_worth_planning = 2e10;
constexpr Index quick_products = 1000;
// Iteration aims well past the tolerance, since that costs little more and the errors of blocks in a row add up.
constexpr double tolerance_margin = 1e-4;

double reported_residual(const Block& block, Unknown unknown, const Values& b, const Values& x) {
  const std::vector<double> r = residual_of(block, unknown, b, x).values;
  double size = 0;
  double at_root = 0;
  for (std::size_t i = 0; i < r.size(); ++i) {
    if (unknown == Unknown::visits) {
      size += std::fabs(r[i]);
      at_root -= r[i];
    } else if (std::isfinite(r[i])) {
      size =
          std::max(size, std::fabs(r[i]) / (unknown == Unknown::times ? std::max(1.0, static_cast<double>(x[i])) : 1));
    }
  }
  return size + std::fabs(at_root);
}

}  // namespace

BlockSolver::BlockSolver(SolveCall& call, const Block& block)
    : call_(call),
      block_(block),
      direct_(call.options.method == SolveMethod::iterative ? Direct::never : Direct::first) {
  if (call.options.method != SolveMethod::automatic || block.size() <= narrow_front) return;
  const Index width = estimate_front_width(block.rates);
  const double area = static_cast<double>(width) * static_cast<double>(block.size());
  if (width > narrow_front || area > area_worth_eliminating) direct_ = Direct::if_iteration_is_slow;
  if (area > area_worth_planning) direct_ = Direct::never;
}

std::optional<Values> BlockSolver::eliminate(Unknown unknown, const Values& b) {
  const bool forced = call_.options.method == SolveMethod::direct;
  for (;;) {
    if (!elimination_) {
      auto plan = plan_elimination(block_.rates, {forced ? infinity : most_direct_work, allows_dense_});
      if (!plan) break;
      elimination_.emplace(call_.ctx, block_, std::move(*plan));
    }
    direct_ = Direct::first;
    if (auto answer = elimination_->solve(unknown, b)) return answer;
    // The dense part may have underflowed, so the next plan does without one.
    allows_dense_ = false;
    elimination_.reset();
  }
  if (forced) {
    throw Error(ErrorCode::out_of_memory,
                "eliminating a block of " + std::to_string(block_.size()) + " states needs more memory than is free");
  }
  direct_ = Direct::never;
  return std::nullopt;
}

Estimate BlockSolver::iterate(Unknown unknown, const Values& b, Index most_products) {
  if (!refinement_) {
    refinement_.emplace(call_.ctx, block_, [this](Index products) {
      SolveResult& result = call_.result;
      const Index limit = std::max<Index>(1, call_.options.max_iterations);
      const double share = static_cast<double>(result.iterations % limit) / static_cast<double>(limit);
      if (!call_.is_stopped() && !call_.options.progress(share, result)) result.stopped_by = Stop::progress;
      if (!call_.is_stopped()) result.iterations += products;
      return !call_.is_stopped();
    });
  }
  return refinement_->solve(unknown, b, tolerance_margin * call_.options.tolerance, most_products);
}

Values BlockSolver::choose_and_solve(Unknown unknown, const Values& b) {
  const Index most_products = call_.options.max_iterations;
  std::optional<Estimate> estimate;
  if (direct_ == Direct::if_iteration_is_slow) estimate = iterate(unknown, b, std::min(quick_products, most_products));
  if (!estimate || (estimate->error_bound > call_.options.tolerance && !call_.is_stopped())) {
    if (auto answer = direct_ != Direct::never ? eliminate(unknown, b) : std::nullopt) return std::move(*answer);
    if (!estimate || most_products > quick_products) estimate = iterate(unknown, b, most_products);
  }
  error_bound_ = std::max(error_bound_.value_or(0), estimate->error_bound);
  return std::move(estimate->values);
}

Values BlockSolver::solve(Unknown unknown, const Values& b) {
  Values x = choose_and_solve(unknown, b);
  call_.result.residual = std::max(call_.result.residual, reported_residual(block_, unknown, b, x));
  return x;
}

}  // namespace incerta::inline markov
