#include <algorithm>
#include <limits>
#include <utility>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "host/markov/error_bound.hpp"
#include "kernels/core/memory.hpp"
#include "kernels/core/reduce.hpp"
#include "kernels/markov/sweep.hpp"

namespace incerta {
namespace {

template <class Real>
constexpr double unit_roundoff = std::numeric_limits<Real>::epsilon() / 2;

// Every term is positive and they sum to about 1, so relative errors add up to an absolute one.
template <class Real>
ErrorBound bound_for(const Graph::Storage& graph, Type output, double damping) {
  constexpr double mass = 1.001;
  constexpr Index roundings_outside_sums = 16;
  // The personalization's sum and the dangling mass are as deep as a row's sum.
  const Index roundings = 2 * std::min(deepest_sum, std::max(graph.nodes, graph.edges)) + roundings_outside_sums;
  const double step = damping * unit_roundoff<Real> + static_cast<double>(roundings) * unit_roundoff<double>;
  return {damping, mass * step, output == Type::float32 ? mass * unit_roundoff<float> : 0};
}

// Waiting for a GPU costs as much as a sweep of a small graph.
Index steps_between_looks(Cpu /*cpu*/, const Graph::Storage& /*graph*/) { return 1; }
Index steps_between_looks(Cuda /*cuda*/, const Graph::Storage& graph) { return graph.edges > (Index{1} << 24) ? 1 : 4; }

Teleport uniform(const Graph::Storage& graph) { return {nullptr, 1 / static_cast<double>(graph.nodes)}; }

template <class Backend>
Teleport personalized(Context& ctx, Backend backend, Scratch::Frame& frame, const Graph::Storage& graph,
                      const Input<1>& personalization) {
  auto* weights = frame.take<double>(graph.nodes);
  auto* sum = frame.take<double>(1);
  const FaultCheck check(ctx, Checks::immediate);
  reduce_indices(backend, graph.nodes,
                 PlacePersonalization{personalization, graph.node_of_row.data, weights, check.sink()}, sum);
  check.verify();
  const double total = read_back(backend, sum);
  if (total < 1e-300) throw Error(ErrorCode::invalid_data, "the personalization weights sum to zero");
  return {weights, 1 / total};
}

template <class Real, class Backend>
PageRankResult iterate(Backend backend, const Graph::Storage& graph, Teleport teleport, const Output<1>& output,
                       const PageRankOptions& options) {
  Scratch::Frame frame(backend.scratch);
  auto* outflows = frame.take<Real>(graph.nodes);
  Sweep<Real> step{graph.offsets.data,
                   graph.sources.data,
                   graph.probabilities.data,
                   graph.shares.data,
                   graph.row_of_chunk.data,
                   graph.bands,
                   options.damping,
                   teleport,
                   outflows,
                   frame.take<Real>(graph.nodes),
                   frame.take<double>(graph.nodes),
                   frame.take<SweepTotals>(1)};
  // Starting from the teleport vector leaves nodes that it cannot reach at exactly 0.
  const Teleport start = options.iterations ? uniform(graph) : teleport;
  reduce_indices(backend, graph.nodes, StartRanks<Real>{start, step.shares, step.ranks, outflows}, step.totals);

  ErrorBound bound = bound_for<Real>(graph, output.type, options.damping);
  const double goal = options.tolerance > 1.01 * bound.floor() ? options.tolerance : 2 * bound.floor();
  const Index limit = options.iterations.value_or(options.max_iterations);
  PageRankResult result{0, bound.value(), bound.value() <= options.tolerance};
  while (result.iterations < limit && (options.iterations || result.error_bound > goal)) {
    const Index steps = std::min(steps_between_looks(backend, graph), limit - result.iterations);
    for (Index i = 0; i < steps; ++i) {
      sweep(backend, step);
      std::swap(outflows, step.next_outflows);
      step.outflows = outflows;
    }
    bound.advance(steps, read_back(backend, step.totals).change);
    result = {result.iterations + steps, bound.value(), bound.value() <= options.tolerance};
    if (options.progress && !options.progress(result)) break;
  }

  for_each_index(backend, graph.nodes, WriteRanks{step.ranks, graph.node_of_row.data, output});
  wait(backend);
  return result;
}

}  // namespace

PageRankResult pagerank(Context& ctx, const Graph& graph, const Output<1>& ranks, const PageRankOptions& options) {
  const Graph::Storage& storage = graph.storage();
  require_device(ctx, "the graph", storage.offsets.device);
  require(ranks.given(), "ranks is a null pointer");
  require_output(ctx, "ranks", ranks, {storage.nodes});
  require_optional_input(ctx, "personalization", options.personalization, {storage.nodes});
  require(options.damping >= 0 && options.damping < 1, "damping must be at least 0 and less than 1");
  require(options.tolerance > 0, "tolerance must be greater than 0");
  require(options.iterations.value_or(0) >= 0 && options.max_iterations >= 0, "iterations cannot be negative");

  return dispatch(ctx, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    const Teleport teleport = options.personalization.given()
                                  ? personalized(ctx, backend, frame, storage, options.personalization)
                                  : uniform(storage);
    // Outflows in float halve the bytes gathered. They serve where their rounding leaves half of the tolerance.
    if (bound_for<float>(storage, ranks.type, options.damping).floor() <= options.tolerance / 2) {
      return iterate<float>(backend, storage, teleport, ranks, options);
    }
    return iterate<double>(backend, storage, teleport, ranks, options);
  });
}

}  // namespace incerta
