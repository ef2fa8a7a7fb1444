#include <cmath>

#include "bench/workload.hpp"

namespace incerta::bench {
namespace {

// Each observation has a Gaussian mean of its own, for which leaving it out has a closed form.
Workload leave_each_out(Context& ctx, Index points) {
  constexpr Index draws = 4000;
  constexpr double spread = 0.01;
  RandomStream random(5, 0);
  std::vector<double> errors(points);
  double exact = 0;
  for (double& error : errors) {
    error = random.normal();
    exact += (std::log(1 - spread) - std::pow(error, 2) / (1 - spread)) / 2;
  }
  std::vector<double> values(draws * points);
  for (Index at = 0; at < draws * points; ++at)
    values[at] = -std::pow(errors[at % points] - std::sqrt(spread) * random.normal(), 2) / 2;
  const auto data = share(upload(ctx, view(values, {draws, points})));
  require_close("the elpd", leave_one_out(ctx, *data).elpd, exact, 1e-3);
  // Each value takes a maximum, a comparison with the tail's edge, two exponentials and their sums.
  const auto count = static_cast<double>(draws * points);
  return {[=, &ctx] { leave_one_out(ctx, *data); }, {8 * count, 6 * count, 6 * count}, static_cast<double>(points)};
}

// The first predictor matters, and a subset with any other pays about 1 / sqrt(points) for it.
Workload all_subsets(Context& ctx, Index predictors, std::optional<Index> sampled_chains) {
  constexpr Index points = 1000;
  RandomStream random(6, 0);
  std::vector<double> x(points * predictors);
  std::vector<double> y(points);
  for (double& value : x) value = random.normal();
  for (Index i = 0; i < points; ++i) y[i] = x[i * predictors] + random.normal();
  const auto inputs = share(upload(ctx, view(x, {points, predictors})));
  const auto targets = share(upload(ctx, view(y)));
  const SubsetPosterior posterior = average_subsets(ctx, *inputs, *targets);
  const SubsetPosterior sampled =
      average_subsets(ctx, *inputs, *targets, {.most_enumerated = 0, .chains = sampled_chains});
  for (Index j = 0; j < predictors; ++j)
    require_close("an inclusion", posterior.inclusion[j], sampled.inclusion[j], 0.02);
  // A subset updates about four entries of a factor, and takes two logarithms, an exponential and a sum.
  const double subsets = std::ldexp(1, static_cast<int>(predictors));
  const Least least{8.0 * static_cast<double>(x.size() + y.size()), 8 * subsets, 8 * subsets};
  return {[=, &ctx] { average_subsets(ctx, *inputs, *targets); }, least, subsets};
}

}  // namespace

void add_models(Suite& suite) {
  const Index points = suite.size(10'000, 200);
  const Index predictors = suite.size(25, 16);
  const std::optional<Index> chains = suite.is_interpreted() ? std::optional<Index>(2) : std::nullopt;
  suite.add("loo", "4000x" + std::to_string(points), [=](Context& ctx) { return leave_each_out(ctx, points); });
  suite.add("subsets", std::to_string(predictors), [=](Context& ctx) { return all_subsets(ctx, predictors, chains); });
}

}  // namespace incerta::bench
