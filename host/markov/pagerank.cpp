#include <algorithm>
#include <cmath>
#include <limits>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "host/markov/error_bound.hpp"
#include "host/markov/power_iteration.hpp"

namespace incerta {
namespace {

template <class Real>
constexpr double unit_roundoff = std::numeric_limits<Real>::epsilon() / 2;

template <class Real>
ErrorBound bound_for(const Graph::Storage& graph, Type output, double damping) {
  constexpr Index roundings_outside_sums = 16;
  // The personalization's sum and the dangling mass are as deep as a row's sum.
  const Index roundings = 2 * std::min(deepest_sum, std::max(graph.nodes, graph.edges)) + roundings_outside_sums;
  const double step = damping * unit_roundoff<Real> + static_cast<double>(roundings) * unit_roundoff<double>;
  return {damping, step, output == Type::float32 ? unit_roundoff<float> : 0};
}

// Waiting for a GPU costs as much as a sweep of a small graph.
template <class Backend>
Index steps_between_looks(const Graph::Storage& graph) {
  return std::is_same_v<Backend, Cuda> && graph.edges < (Index{1} << 24) ? window_steps : 1;
}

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
  const bool fixed = options.iterations.has_value();
  const Index limit = options.iterations.value_or(options.max_iterations);
  // Starting from the teleport vector leaves nodes that it cannot reach at exactly 0.
  PowerIteration<Real, Backend> power(backend, graph, options.damping, teleport, fixed ? uniform(graph) : teleport,
                                      !fixed);
  ErrorBound bound = bound_for<Real>(graph, output.type, options.damping);
  const double goal = options.tolerance > 1.01 * bound.floor() ? options.tolerance : 2 * bound.floor();
  // The first steps only shed the start vector. Past what plain steps could need, extrapolating is chasing rounding.
  Index extrapolate_at = fixed ? limit : 2 + window_steps;
  const double last_extrapolation = std::log(goal / 2) / std::log(options.damping);

  PageRankResult result{0, bound.value(), bound.value() <= options.tolerance};
  double change = 0;
  while (result.iterations < limit && (fixed || result.error_bound > goal)) {
    if (result.iterations == extrapolate_at) {
      if (static_cast<double>(extrapolate_at) < last_extrapolation && power.extrapolate(change)) bound.forget();
      extrapolate_at += window_steps;
    }
    const Index steps =
        std::min(steps_between_looks<Backend>(graph), std::min(limit, extrapolate_at) - result.iterations);
    change = power.advance(steps);
    bound.advance(steps, change);
    result = {result.iterations + steps, bound.value(), bound.value() <= options.tolerance};
    if (options.progress && !options.progress(result)) break;
  }

  for_each_index(backend, graph.nodes, WriteRanks{power.ranks(), graph.node_of_row.data, output});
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
