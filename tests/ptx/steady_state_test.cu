// How iterative solvers use the device: a longer run allocates no more, and few of its steps wait.

#include "incerta/per_chain.cuh"
#include "incerta/per_row.cuh"
#include "tests/graph/graphs.hpp"
#include "tests/markov/chains.hpp"
#include "tests/ptx/counters.hpp"

namespace incerta::test {
namespace {

// Runs `solve(ctx, length)` at lengths 1 and 3, each on a new context with a stream of its own.
void expect_steady(const std::function<void(Context&, Index)>& solve, unsigned more_allocations = 0) {
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const auto counts_at = [&](Index length) {
    return ptx::count([&] {
      Context ctx = Context::cuda({.stream = stream});
      solve(ctx, length);
    });
  };
  const ptx::Counts shorter = counts_at(1);
  const ptx::Counts longer = counts_at(3);
  EXPECT_GT(longer.launches, shorter.launches + 4) << "the longer run must take more steps";
  EXPECT_EQ(longer.allocations, shorter.allocations + more_allocations);
  EXPECT_EQ(longer.default_stream_calls, 0);
  cudaStreamDestroy(stream);
}

struct RandomTable {
  Array<double, 2> inputs;
  Array<double> targets;

  RandomTable(Context& ctx, Index rows, Index columns) {
    const std::vector<double> values = normals<double>(rows * (columns + 1), 1);
    inputs = upload(ctx, View<const double, 2>(values.data(), {rows, columns}));
    targets = upload(ctx, view(values).slice(0, rows * columns, rows));
  }
};

struct StandardNormal {
  INCERTA_HOST_DEVICE float operator()(const float* x, float* gradient) const {
    *gradient = -*x;
    return -*x * *x / 2;
  }
};

struct FirstOfRow {
  template <class Gene>
  INCERTA_HOST_DEVICE double operator()(Row<Gene> genome) const {
    return static_cast<double>(genome[0]);
  }
};

struct TwoRivalGoals {
  INCERTA_HOST_DEVICE Evaluation<2> operator()(Row<float> x) const { return {{x[0], x[1] - x[0]}}; }
};

struct ThreeRivalGoals {
  INCERTA_HOST_DEVICE Evaluation<3> operator()(Row<float> x) const { return {{x[0], x[1], -x[0] - x[1]}}; }
};

TEST(SteadyState, PageRank) {
  const Edges edges = skewed(3000, 4000, false, 1);
  expect_steady([&](Context& ctx, Index length) { rank(ctx, build(ctx, edges), {.iterations = 8 * length}); });
  expect_steady([&](Context& ctx, Index length) {
    rank(ctx, build(ctx, edges), {.damping = 0.99, .tolerance = 1e-12, .max_iterations = 10 * length});
  });
}

TEST(SteadyState, Chains) {
  const Steps steps = random_steps(2500, 2, 1);
  expect_steady([&](Context& ctx, Index length) {
    stationary(ctx, steps.chain(ctx), Array<double>(ctx, {2500}), {SolveMethod::iterative, 1e-12, 12 * length});
  });
  expect_steady([&](Context& ctx, Index length) {
    const std::vector<double> start(2500, 1);
    const Array<double> shares = upload(ctx, view(start));
    advance(ctx, steps.chain(ctx), shares, 8 * length, shares);
  });
}

TEST(SteadyState, Evolution) {
  const auto expect_of = [](const auto& fitness, const auto& space, EvolveOptions options) {
    expect_steady([&](Context& ctx, Index length) {
      options.generations = 6 * length;
      Population population(ctx, space, 64);
      evolve(ctx, fitness, population, options);
    });
  };
  const auto first = per_row(FirstOfRow{});
  const Reals<float> square(2, 0, 1);
  expect_of(first, Bits{70}, {.elites = 2, .islands = 2, .migration_interval = 2});
  expect_of(first, Permutations{9}, {});
  expect_of(first, square, {.history = true});
  for (const Selection selection : {Selection::roulette, Selection::rank})
    expect_of(first, square, {.selection = selection});
  expect_of(per_row(TwoRivalGoals{}), square, {.goals = std::vector(2, Goal::minimize)});
  expect_of(per_row(ThreeRivalGoals{}), square, {.goals = std::vector(3, Goal::minimize)});
}

TEST(SteadyState, AGenerationTakesAtMostFourLaunchesAndSeldomWaits) {
  const auto expect_of = [](const auto& fitness, const auto& space, Index size, EvolveOptions options) {
    constexpr Index generations = 16;
    Context ctx = Context::cuda();
    Population population(ctx, space, size);
    options.generations = 0;
    evolve(ctx, fitness, population, options);
    options.generations = generations;
    const ptx::Counts counts = ptx::count([&] { evolve(ctx, fitness, population, options); });
    EXPECT_LE(counts.launches, 4 * generations + 1);
    EXPECT_LT(counts.waits, generations / 2);
  };
  const auto first = per_row(FirstOfRow{});
  const Reals<float> square(2, 0, 1);
  expect_of(first, Bits{70}, 1100, {.elites = 2, .islands = 2, .migration_interval = 2});
  expect_of(first, square, 1100, {});
  expect_of(first, square, 64, {.algorithm = Algorithm::differential});
  expect_of(first, square, 64, {.algorithm = Algorithm::genetic});
  expect_of(per_row(TwoRivalGoals{}), square, 40, {.goals = std::vector(2, Goal::minimize)});
}

TEST(SteadyState, Circuits) {
  TruthTable parity(5, 1);
  for (Index row = 0; row < 32; ++row) parity.require(row, 0, count_ones(row) % 2 == 1);
  expect_steady([&](Context& ctx, Index length) {
    evolve_circuit(ctx, parity, {.start = {.cells = 3}, .evaluations = 20 * length});
  });
}

// A restart makes a new population, so both runs end within the second round.
TEST(SteadyState, Knapsacks) {
  Knapsack knapsack{{}, {}, {1000, 1000}};
  for (const double value : normals<double>(3 * 60, 1, 30)) {
    (knapsack.values.size() < 60 ? knapsack.values : knapsack.weights).push_back(100 + static_cast<Index>(value));
  }
  expect_steady([&](Context& ctx, Index length) {
    solve_knapsack(ctx, knapsack, {.method = KnapsackMethod::genetic, .evaluations = 1000 * length});
  });
}

TEST(SteadyState, Portfolios) {
  const Market market{{0.01, 0.03, 0.02}, {0.01, 0, 0, 0, 0.04, 0, 0, 0, 0.02}};
  expect_steady([&](Context& ctx, Index length) {
    choose_portfolio(ctx, market, {.max_assets = 2, .evaluations = 1000 * length});
  });
  expect_steady([&](Context& ctx, Index length) {
    efficient_front(ctx, market, {.max_assets = 2, .evaluations = 1000 * length}, 8);
  });
}

TEST(SteadyState, Sampling) {
  expect_steady([](Context& ctx, Index length) {
    sample(ctx, per_chain(StandardNormal{}), Array<float, 3>(ctx, {4, 100 * length, 1}), {.warmup = 50 * length});
  });
  expect_steady([](Context& ctx, Index length) {
    estimate_evidence<float>(ctx, per_chain(StandardNormal{}), 1,
                             {.scale = {std::pow(10.0, length)}, .runs = 2, .chains_per_run = 32});
  });
  expect_steady([](Context& ctx, Index length) {
    const RandomTable table(ctx, 30, 4);
    average_subsets(ctx, table.inputs, table.targets, {.most_enumerated = 0, .chains = 2, .scans = 400 * length});
  });
}

// Trained nets are scored at checkpoints whose number grows as the logarithm of the steps: here three more, of five
// arrays.
TEST(SteadyState, FitsOfANet) {
  for (const Method method : {Method::nuts, Method::variational, Method::dropout, Method::ensemble}) {
    SCOPED_TRACE(static_cast<int>(method));
    expect_steady(
        [&](Context& ctx, Index length) {
          const RandomTable table(ctx, 200, 2);
          const FitOptions options =
              method == Method::nuts
                  ? FitOptions{.method = method, .chains = 1, .draws = 4, .warmup = 60 * length, .max_depth = 3}
                  : FitOptions{.method = method, .chains = 2, .steps = 40 * length};
          fit_network(ctx, table.inputs, table.targets, {.hidden = {2}}, options);
        },
        method == Method::nuts ? 0 : 15);
  }
}

TEST(SteadyState, Mixtures) {
  for (const Covariance covariance : {Covariance::full, Covariance::diagonal}) {
    expect_steady([&](Context& ctx, Index length) {
      fit_mixture(ctx, RandomTable(ctx, 300, 2).inputs,
                  {.components = 3, .covariance = covariance, .restarts = length, .max_iterations = 5 * length});
    });
  }
}

TEST(SteadyState, GreedySelection) {
  expect_steady(
      [](Context& ctx, Index length) { select_points(ctx, RandomTable(ctx, 20, 40).inputs, {.count = 4 * length}); });
}

// The fits below stop only by converging, so a worse start makes the run longer.
TEST(SteadyState, TemperatureScaling) {
  expect_steady([](Context& ctx, Index length) {
    const double wrong = length == 1 ? 0.25 : 1e-9;
    const std::vector<double> probabilities{1 - wrong, wrong, 1 - wrong, wrong, 1 - wrong, wrong, 1 - wrong, wrong};
    const std::vector<int> labels{0, 0, 0, 1};
    fit_temperature(ctx, upload(ctx, view(probabilities, {4, 2})), upload(ctx, view(labels)));
  });
}

TEST(Waits, AreFewWhereNothingNeedsTheHost) {
  Context ctx = Context::cuda();
  const std::vector<float> values = normals(2 * 134, 3);
  const auto weights = upload(ctx, view(values, {2, 134}));
  const Model wide = network_model(ctx, {{66, 2}}, weights, weights.slice(1, 0, 66));
  EXPECT_EQ(ptx::count([&] { predict_variance(ctx, wide, {}); }).waits, 1);

  const Graph graph = build(ctx, {3, {0, 1, 2}, {1, 2, 1}});
  EXPECT_LE(ptx::count([&] { pagerank(ctx, graph, Array<float>(ctx, {3}), {.iterations = 40}); }).waits, 11);

  Population population(ctx, Bits{20}, 10);
  const EvolveOptions options{.generations = 20, .elites = 2};
  EXPECT_EQ(ptx::count([&] { evolve(ctx, per_row(FirstOfRow{}), population, options); }).waits, 2);
}

}  // namespace
}  // namespace incerta::test
