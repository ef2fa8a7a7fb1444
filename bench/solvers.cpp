// Whole searches of a fixed number of evaluations, and the training of an ensemble.

#include <cmath>

#include "bench/workload.hpp"

namespace incerta::bench {
namespace {

// Chu and Beasley's kind: values follow the weights, and each capacity holds a quarter of the items.
Workload pack_knapsack(Context& ctx, Index evaluations) {
  constexpr Index items = 250;
  constexpr Index capacities = 5;
  RandomStream random(11, 0);
  Knapsack knapsack{std::vector<Index>(items), {}, std::vector<Index>(capacities, items * 500 / 4)};
  for (Index at = 0; at < items * capacities; ++at) {
    knapsack.weights.push_back(1 + random.below(1000));
    knapsack.values[at % items] += (knapsack.weights.back() + random.below(500)) / capacities;
  }
  const auto run = [=, &ctx] { return solve_knapsack(ctx, knapsack, {.evaluations = evaluations}); };
  const KnapsackResult result = run();
  require_close("the value", static_cast<double>(result.value), static_cast<double>(result.upper_bound), 0.03);
  const auto count = static_cast<double>(result.evaluations);
  return {run, {.bytes = count * 3 * items / 8, .operations = count * items / 4 * (capacities + 1)}, count};
}

// With equal means and independent assets, the best ten have the least variances, and weights as their inverses.
Workload choose_weights(Context& ctx, Index evaluations) {
  constexpr Index assets = 30;
  constexpr Index held = 10;
  Market market{std::vector(assets, 0.0), std::vector(assets * assets, 0.0)};
  double precision = 0;
  for (Index i = 0; i < assets; ++i) {
    market.covariance[i * assets + i] = 0.01 + 0.001 * static_cast<double>(i);
    precision += i < held ? 1 / market.covariance[i * assets + i] : 0;
  }
  const auto run = [=, &ctx] {
    return choose_portfolio(ctx, market, {.max_assets = held, .evaluations = evaluations});
  };
  require_close("the risk", run().risk, 1 / std::sqrt(precision), 0.05);
  const auto count = static_cast<double>(evaluations);
  const double products = count * assets * (assets + 1);
  return {run, {count * 3 * 8 * assets, products, products}, count};
}

// Parity of six inputs takes five gates, so four cells never meet it and the search runs to its end.
Workload evolve_gates(Context& ctx, Index evaluations) {
  constexpr int cells = 4;
  TruthTable parity(6, 1);
  for (Index row = 0; row < parity.rows(); ++row) parity.require(row, 0, count_ones(row) % 2 == 1);
  const auto run = [=, &ctx] {
    return evolve_circuit(ctx, parity, {.start = {.cells = cells}, .evaluations = evaluations});
  };
  const auto count = static_cast<double>(evaluations);
  require_close("the evaluations", static_cast<double>(run().evaluations), count, 0.01);
  return {run, {.bytes = count * 2 * 4 * (cells + 1), .operations = count * 4 * cells}, count};
}

// The first generations of a search that is long enough to have so many configurations.
Workload evolve_multiplier(Context& ctx, Index configurations, int reports) {
  constexpr int cells = 144;
  TruthTable table(6, 6);
  for (Index at = 0; at < 6 * table.rows(); ++at)
    table.require(at / 6, static_cast<int>(at % 6), (at / 6 / 8 * (at / 6 % 8) >> at % 6 & 1) != 0);
  const auto run = [=, &ctx] {
    int left = reports;
    return evolve_circuit(
        ctx, table, {.evaluations = 50'000 * configurations, .progress = [&](double /*share*/) { return left-- > 0; }});
  };
  const auto count = static_cast<double>(run().evaluations);
  return {run, {.bytes = count * 2 * 4 * cells, .operations = count * 4 * cells}, count};
}

Workload train_ensemble(Context& ctx, Index nets, Index steps) {
  constexpr Index points = 128;
  constexpr Index inputs = 8;
  constexpr Index units = 32;
  RandomStream random(12, 0);
  std::vector<float> x(points * inputs);
  std::vector<float> y(points);
  for (float& value : x) value = random.normal();
  for (Index i = 0; i < points; ++i) y[i] = x[i * inputs];
  const auto table = share(upload(ctx, view(x, {points, inputs})));
  const auto targets = share(upload(ctx, view(y)));
  const FitOptions options{.method = Method::ensemble, .chains = nets, .steps = steps};
  const auto run = [=, &ctx] { return fit_network(ctx, *table, *targets, {.hidden = {units}}, options); };
  const Array<double, 2> means(ctx, {points, 1});
  predict(ctx, run().posterior, *table, {.mean = means});
  const std::vector<double> got = download(ctx, means);
  double squares = 0;
  for (Index i = 0; i < points; ++i) squares += std::pow(got[i] - y[i], 2) / points;
  require_close("1 + the mean squared error", 1 + squares, 1, 0.2);
  // The way back costs twice the way forward.
  const auto count = static_cast<double>(nets * steps);
  return {run, {.bytes = 4.0 * points * (inputs + 1), .operations = count * points * 3 * units * (inputs + 2)}, count};
}

}  // namespace

void add_solvers(Suite& suite) {
  const Index evaluations = suite.size(20'000, 3000);
  const Index generations = suite.size(5000, 100);
  const Index nets = suite.size(16, 4);
  const Index steps = suite.size(2000, 200);
  suite.add("knapsack", "250x5", [=](Context& ctx) { return pack_knapsack(ctx, evaluations); });
  suite.add("portfolio", "30", [=](Context& ctx) { return choose_weights(ctx, evaluations); });
  suite.add("circuit", "parity6", [=](Context& ctx) { return evolve_gates(ctx, generations); });
  const Index configurations = suite.size(4096, 64);
  const auto reports = static_cast<int>(suite.size(50, 1));
  suite.add("circuit", "multiplier3", [=](Context& ctx) { return evolve_multiplier(ctx, configurations, reports); });
  suite.add("training", std::to_string(nets) + "x" + std::to_string(steps),
            [=](Context& ctx) { return train_ensemble(ctx, nets, steps); });
}

}  // namespace incerta::bench
