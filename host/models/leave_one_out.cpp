#include <algorithm>
#include <cmath>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "host/core/overlap.hpp"
#include "kernels/core/transpose.hpp"
#include "kernels/models/psis.hpp"

namespace incerta {

LooResult leave_one_out(Context& ctx, const Input<2>& log_likelihood, const LooOutputs& outputs,
                        const LooOptions& options) {
  const Index draws = log_likelihood.shape[0];
  const Index points = log_likelihood.shape[1];
  require_input(ctx, "log_likelihood", log_likelihood, log_likelihood.shape);
  require_between("the number of draws", draws, 1, 1 << 30);
  require_output(ctx, "log_predictive", outputs.log_predictive, {points});
  require_output(ctx, "pareto_k", outputs.pareto_k, {points});
  require_output(ctx, "log_fitted", outputs.log_fitted, {points});
  require_output(ctx, "weights", outputs.weights, {draws, points});
  require_output(ctx, "r_hat", outputs.r_hat, {points});
  require_apart({{"log_predictive", outputs.log_predictive},
                 {"pareto_k", outputs.pareto_k},
                 {"log_fitted", outputs.log_fitted},
                 {"weights", outputs.weights},
                 {"r_hat", outputs.r_hat}},
                {{"log_likelihood", log_likelihood}});
  require_between("relative_efficiency", options.relative_efficiency, 1e-9, 1);
  require_between("chains", options.chains, 1, draws);

  const TailPlan plan(draws, options.relative_efficiency);
  const Array<LooPoint> results(ctx, {points});
  const FaultCheck check(ctx, Checks::immediate);
  const Index tile_points = columns_per_tile(ctx.backend(), draws + 2 * plan.doubles());
  for_each_batch(ctx, ceil_div(points, tile_points), [&](Context& worker, Index tile) {
    const Range part = piece_of(points, tile_points, tile);
    const auto own = [&](const auto& all, int axis) { return all.slice(axis, part.first, part.count); };
    dispatch(worker, [&](auto backend) {
      Scratch::Frame frame(backend.scratch);
      auto* values = frame.take<double>(part.count * draws);
      transpose(backend, own(log_likelihood, 1), values);
      const LooOutputs own_outputs{.log_predictive = own(outputs.log_predictive, 0),
                                   .pareto_k = own(outputs.pareto_k, 0),
                                   .weights = own(outputs.weights, 1),
                                   .log_fitted = own(outputs.log_fitted, 0),
                                   .r_hat = own(outputs.r_hat, 0)};
      smooth_tails(backend, {.plan = plan,
                             .points = part.count,
                             .log_likelihoods = values,
                             .doubles = frame.take<double>(part.count * plan.doubles()),
                             .integers = frame.take<int>(part.count * plan.integers()),
                             .results = results.data + part.first,
                             .outputs = own_outputs,
                             .options = options,
                             .faults = check.sink(points).shifted(0, part.first)});
    });
  });
  check.verify();

  constexpr double greatest_k_limit = 0.7;
  LooResult all{.k_limit = std::clamp(1 - 1 / std::log10(static_cast<double>(draws)), 0.0, greatest_k_limit)};
  for (const LooPoint& point : download(ctx, results)) {
    all.merge({.points = 1,
               .elpd = point.log_predictive,
               .squares = 0,
               .effective_parameters = point.log_fitted - point.log_predictive,
               .k_limit = all.k_limit,
               .unreliable = point.pareto_k > all.k_limit ? 1 : 0});
  }
  return all;
}

void LooResult::merge(const LooResult& other) {
  if (points > 0 && other.points > 0) {
    const auto here = static_cast<double>(points);
    const auto there = static_cast<double>(other.points);
    squares += std::pow(elpd / here - other.elpd / there, 2) * here * there / (here + there);
  }
  points += other.points;
  elpd += other.elpd;
  squares += other.squares;
  effective_parameters += other.effective_parameters;
  k_limit = std::max(k_limit, other.k_limit);
  unreliable += other.unreliable;
}

double LooResult::standard_error() const {
  return std::sqrt(squares * static_cast<double>(points) / static_cast<double>(points - 1));
}

}  // namespace incerta
