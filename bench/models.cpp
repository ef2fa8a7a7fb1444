#include <cmath>

#include "bench/workload.hpp"

namespace incerta::bench {
namespace {

// Each observation has a Gaussian mean of its own, for which leaving it out has a closed form.
Workload leave_each_out(Context& ctx) {
  constexpr Index draws = 4000;
  constexpr Index points = 10'000;
  constexpr double spread = 0.01;
  RandomStream random(5, 0);
  std::vector<double> errors(points);
  double exact = 0;
  for (double& error : errors)
    exact += (std::log(1 - spread) - std::pow(error = random.normal(), 2) / (1 - spread)) / 2;
  std::vector<double> values(draws * points);
  for (Index at = 0; at < draws * points; ++at)
    values[at] = -std::pow(errors[at % points] - std::sqrt(spread) * random.normal(), 2) / 2;
  const auto data = share(upload(ctx, view(values, {draws, points})));
  require_close("the elpd", leave_one_out(ctx, *data).elpd, exact, 1e-3);
  return {[=, &ctx] { leave_one_out(ctx, *data); }, sizeof(double) * draws * points, points};
}

// The first predictor matters, and a subset with any other pays about 1 / sqrt(points) for it.
Workload all_subsets(Context& ctx) {
  constexpr Index points = 1000;
  constexpr Index predictors = 25;
  RandomStream random(6, 0);
  std::vector<double> x(points * predictors);
  std::vector<double> y(points);
  for (double& value : x) value = random.normal();
  for (Index i = 0; i < points; ++i) y[i] = x[i * predictors] + random.normal();
  const auto inputs = share(upload(ctx, view(x, {points, predictors})));
  const auto targets = share(upload(ctx, view(y)));
  const SubsetPosterior posterior = average_subsets(ctx, *inputs, *targets);
  const SubsetPosterior sampled = average_subsets(ctx, *inputs, *targets, {.most_enumerated = 0});
  for (Index j = 0; j < predictors; ++j)
    require_close("an inclusion", posterior.inclusion[j], sampled.inclusion[j], 0.02);
  return {[=, &ctx] { average_subsets(ctx, *inputs, *targets); }, 0, 1 << predictors};
}

}  // namespace

void add_models(Backend backend) {
  add("loo", backend, "4000x10000", leave_each_out);
  add("subsets", backend, "25", all_subsets);
}

}  // namespace incerta::bench
