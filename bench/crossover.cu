// Whole jobs from data on the host, at sizes on either side of each threshold of `suited_backend`. Where the GPU's time
// plus its start-up falls below the CPU's, that threshold belongs.

#include <cmath>

#include "bench/ones.cuh"
#include "bench/workload.hpp"

namespace incerta::bench {
namespace {

std::shared_ptr<std::vector<float>> uniform_values(Index count) {
  RandomStream random(13, 0);
  auto values = share(std::vector<float>(count));
  for (float& value : *values) value = static_cast<float>(random.bits()) * 0x1p-31F - 1;
  return values;
}

// Calls `use` with the first values, in place on the CPU and otherwise copied.
template <class T, int Rank, class Use>
void with_input(Context& ctx, const std::vector<T>& values, const Index (&shape)[Rank], const Use& use) {
  const View<const T, Rank> on_host = view(values, shape);
  if (ctx.backend() == Backend::cpu) return use(on_host);
  use(upload(ctx, on_host));
}

// Calls `use` with a table whose targets depend on no input.
template <class Use>
std::function<void()> on_table(Context& ctx, Index points, Index inputs, Use use) {
  return [=, &ctx, x = uniform_values(points * (inputs + 1))] {
    with_input(ctx, *x, {points, inputs + 1}, [&](const View<const float, 2>& table) {
      use(table.slice(1, 1, inputs), View<const float>(table.data, {points}, {inputs + 1}, table.device));
    });
  };
}

std::function<void()> reduction_job(Context& ctx, Index values) {
  const Index points = values / 8000 + 1;
  return [=, &ctx, logits = uniform_values(8 * points * 1000)] {
    const Array<float> total(ctx, {points});
    with_input(ctx, *logits, {8, points, 1000},
               [&](const View<const float, 3>& draws) { decompose_entropy(ctx, draws, Scores::logits, {total}); });
  };
}

std::function<void()> prediction_job(Context& ctx, Index size) {
  const Network network{{8, 50, 2}};
  const Index draws = size > 1'000'000'000 ? 2000 : 20;
  const Index points = size / (draws * network.parameter_count()) + 1;
  const auto weights = uniform_values(draws * network.parameter_count());
  return on_table(ctx, points, 8, [=, &ctx](const View<const float, 2>& inputs, const View<const float>&) {
    const Array<float> total(ctx, {points});
    const auto copied = upload(ctx, view(*weights, {draws, network.parameter_count()}));
    predict_variance(ctx, network_model(ctx, network, copied, inputs), {total});
  });
}

std::function<void()> graph_job(Context& ctx, Index edges) {
  RandomStream random(14, 0);
  const auto nodes = static_cast<std::uint32_t>(edges / 16 + 1);
  const auto ends = share(std::vector<std::uint32_t>(2 * edges));
  for (Index at = 0; at < 2 * edges; ++at) (*ends)[at] = random.below(at < edges ? nodes : 1 + random.below(nodes));
  return [=, &ctx] {
    with_input(ctx, *ends, {2 * edges}, [&](const View<const std::uint32_t>& both) {
      const Graph graph = Graph::from_edges(ctx, both.slice(0, 0, edges), both.slice(0, edges, edges));
      pagerank(ctx, graph, Array<double>(ctx, {graph.nodes()}));
    });
  };
}

// Iterative jobs take `steps` steps, which is far fewer than a real one's, so their start-up counts for less there.
std::function<void()> job_of(Context& ctx, JobKind kind, Index size, Index steps) {
  const auto fit = [&ctx](const FitOptions& options) {
    return [=, &ctx](const auto& x, const auto& y) { fit_network(ctx, x, y, {}, options); };
  };
  switch (kind) {
    case JobKind::reduction: return reduction_job(ctx, size);
    case JobKind::prediction: return prediction_job(ctx, size);
    case JobKind::graph: return graph_job(ctx, size);
    case JobKind::sampling:
      return on_table(ctx, size / (4 * 32 * 9) + 2, 8,
                      fit({.method = Method::nuts, .draws = steps, .warmup = steps, .max_depth = 4}));
    case JobKind::training:
      return on_table(ctx, 1000, 8, fit({.method = Method::ensemble, .chains = size, .steps = 10 * steps}));
    case JobKind::mixture:
      return on_table(ctx, size / 8 + 100, 8, [=, &ctx](const auto& x, const auto&) {
        fit_mixture(ctx, x, {.components = 5, .restarts = 1, .max_iterations = steps});
      });
    case JobKind::subsets:
      return on_table(ctx, 200, 40, [=, &ctx](const auto& x, const auto& y) {
        average_subsets(ctx, x, y, {.chains = size + 1, .scans = 5 * steps});
      });
    case JobKind::evolution:
      return [=, &ctx] {
        Population population(ctx, Bits{1024}, size / (16 * 5 * steps) + 2);
        evolve(ctx, per_row(Ones{}), population, {.generations = 5 * steps});
      };
  }
  return {};
}

}  // namespace

void add_crossovers(Suite& suite) {
  const Index steps = suite.size(100, 2);
  for (const BackendThreshold& threshold : backend_thresholds()) {
    const double middle = std::isinf(threshold.size) ? 1e8 : threshold.size;
    for (const double factor : {0.125, 0.5, 2.0}) {
      const auto size = static_cast<Index>(factor * (suite.is_interpreted() ? 2 * std::cbrt(middle) : middle));
      suite.add("crossover", threshold.name + ("-" + std::to_string(size)),
                [=](Context& ctx) { return Workload{job_of(ctx, threshold.kind, size, steps)}; });
    }
  }
}

}  // namespace incerta::bench
