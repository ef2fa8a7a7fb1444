#include "incerta/pagerank.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/machine_limits.hpp"
#include "host/graph/error_bound.hpp"
#include "host/graph/passes.hpp"
#include "host/graph/power_iteration.hpp"
#include "kernels/core/convert.hpp"

namespace incerta {
namespace {

template <class Real>
constexpr double unit_roundoff = std::numeric_limits<Real>::epsilon() / 2;

// Runs `work` with the other ranks, if the graph is shared.
void with_all_ranks(const Graph& graph, const std::function<void()>& work) {
  const auto& partition = graph.storage().partition;
  if (partition) {
    partition->communicator->together(work);
  } else {
    work();
  }
}

bool on_any_rank(const Graph::Storage& graph, bool holds) {
  return graph.partition ? graph.partition->communicator->any(holds) : holds;
}

template <class Real>
ErrorBound bound_for(const Graph::Storage& graph, Type output, double damping) {
  constexpr Index roundings_outside_sums = 16;
  // All ranks must reach the same bound, and a sum over them takes an addition for each.
  const Index in_sums = graph.partition ? summation_depth + graph.partition->communicator->size()
                                        : std::min(summation_depth, 2 * std::max(graph.nodes(), graph.edges()));
  const Index roundings = in_sums + roundings_outside_sums;
  const double step = damping * unit_roundoff<Real> + static_cast<double>(roundings) * unit_roundoff<double>;
  return {damping, step, output == Type::float32 ? unit_roundoff<float> : 0};
}

// Waiting for a GPU costs as much as a sweep of a small graph.
template <class Backend>
Index steps_between_checks(const Graph::Storage& graph) {
  constexpr Index small_graph_edges = Index{1} << 24;
  return std::is_same_v<Backend, Cuda> && !graph.partition && graph.edges() < small_graph_edges ? window_steps : 1;
}

// The caller's vectors, each [vectors, nodes]. The inputs may be left out.
struct Vectors {
  Input<2> personalizations;
  Input<2> starts;
  Output<2> ranks;
};

// The vectors that go through the graph together.
struct Pass {
  RowDistribution teleport;
  RowDistribution start;
  Output<2> ranks;
  /// The narrowest type that any rank writes its output in.
  Type narrowest;
};

template <class Real, int Width, class Backend>
PageRankResult iterate(Backend backend, const Graph::Storage& graph, const Pass& pass, PageRankOptions& options) {
  const bool fixed = options.iterations.has_value();
  const Index limit = options.iterations.value_or(options.max_iterations);
  PowerIteration<Real, Width, Backend> power(backend, graph, options.damping, pass.teleport, pass.start, !fixed);
  ErrorBound bound = bound_for<Real>(graph, pass.narrowest, options.damping);
  constexpr double floor_margin = 1.01;  // The bound only approaches its floor, so the goal must lie above that.
  const double goal = options.tolerance > floor_margin * bound.floor() ? options.tolerance : 2 * bound.floor();
  // The first steps only shed the start vector. Past what plain steps could need, extrapolating is chasing rounding.
  Index extrapolate_at = fixed ? limit : 2 + window_steps;
  const double last_extrapolation = std::log(goal / 2) / std::log(options.damping);

  PageRankResult result{0, bound.value(), bound.value() <= options.tolerance};
  double change = 0;
  while (result.iterations < limit && (fixed || result.error_bound > goal)) {
    if (result.iterations == extrapolate_at) {
      // On a periodic graph the bound shrinks without the change's help, and extrapolation must beat that too.
      const double to_beat = std::min(change, bound.change_proved());
      if (static_cast<double>(extrapolate_at) < last_extrapolation && power.extrapolate(to_beat)) bound.forget();
      extrapolate_at += window_steps;
    }
    const Index steps =
        std::min(steps_between_checks<Backend>(graph), std::min(limit, extrapolate_at) - result.iterations);
    change = power.advance(steps);
    bound.advance(steps, change);
    result = {result.iterations + steps, bound.value(), bound.value() <= options.tolerance};
    const double share = fixed ? static_cast<double>(result.iterations) / static_cast<double>(limit)
                               : std::log(result.error_bound / 2) / std::log(goal / 2);
    if (on_any_rank(graph, !options.progress(share, result))) {
      result.stopped_by = Stop::progress;
      options.max_iterations = 0;  // The remaining vectors are written as they start.
      if (options.iterations) options.iterations = 0;
      break;
    }
  }
  if (!fixed && result.error_bound > goal && result.stopped_by == Stop::finished) result.stopped_by = Stop::iterations;

  for_each_index(
      backend, graph.nodes(),
      WriteRanks{
          .ranks = power.final_ranks(), .width = Width, .node_of_row = graph.node_of_row.data, .output = pass.ranks});
  wait(backend);
  if (graph.partition) result.bytes_a_step = graph.partition->sent_rows.size() * Width * Index{sizeof(Real)};
  return result;
}

// The uniform distribution over the nodes. A spare row is not a node, and gets 0.
template <int Width, class Backend>
RowDistribution uniform_over(Backend backend, Scratch::Frame& frame, const Graph::Storage& graph) {
  const double each = 1 / static_cast<double>(graph.partition ? graph.partition->all_nodes : graph.nodes());
  if (!graph.partition || graph.partition->spare_row < 0) return {nullptr, each};
  std::vector<double> weights(graph.nodes() * Width, each);
  std::fill_n(&weights[graph.partition->spare_row * Width], Width, 0);
  auto* placed = frame.take<double>(std::ssize(weights));
  copy_values(backend, weights.data(), placed, std::ssize(weights));
  wait(backend);
  return {placed, 0};
}

// Ranks the vectors in `range`, of which there are at most `Width`.
template <int Width, class Backend>
PageRankResult rank_pass(Context& ctx, Backend backend, const Graph::Storage& graph, const Vectors& vectors,
                         Range range, PageRankOptions& options) {
  constexpr double least_weight_sum = 1e-300;
  Scratch::Frame frame(backend.scratch);
  const auto normalized = [&](const Input<2>& weights, Fault fault, const char* name) {
    auto* placed = frame.take<double>(graph.nodes() * Width);
    const auto own =
        place_weights<Width>(ctx, backend, graph, weights.given() ? weights : Input<2>(), range.first, fault, placed);
    const auto sums = graph.partition ? graph.partition->communicator->sum(own) : own;
    for (int i = 0; i < Width; ++i) {
      if (sums.of[i] < least_weight_sum) {
        throw Error(ErrorCode::invalid_data, std::string(name) + " sum to zero", {{"vector", range.first + i}});
      }
    }
    for_each_index(backend, graph.nodes(), NormalizeVectors<Width>{placed, sums});
    return RowDistribution{placed, 0};
  };
  const RowDistribution uniform = uniform_over<Width>(backend, frame, graph);
  const bool in_floats = on_any_rank(graph, vectors.ranks.given() && vectors.ranks.type == Type::float32);
  Pass pass{.teleport = uniform,
            .start = uniform,
            .ranks = vectors.ranks.slice(0, range.first, range.count),
            .narrowest = in_floats ? Type::float32 : Type::float64};
  if (on_any_rank(graph, vectors.personalizations.given())) {
    pass.teleport = normalized(vectors.personalizations, Fault::bad_personalization, "the personalization weights");
  }
  // Starting from the teleport vector leaves nodes that it cannot reach at exactly 0.
  if (!options.iterations) pass.start = pass.teleport;
  if (on_any_rank(graph, vectors.starts.given()))
    pass.start = normalized(vectors.starts, Fault::bad_start, "the starting values");

  // Outflows in float halve the bytes gathered. They serve where their rounding leaves half of the tolerance.
  if (bound_for<float>(graph, pass.narrowest, options.damping).floor() <= options.tolerance / 2) {
    return iterate<float, Width>(backend, graph, pass, options);
  }
  return iterate<double, Width>(backend, graph, pass, options);
}

PageRankResult rank_all(Context& ctx, const Graph::Storage& graph, const Vectors& vectors, PageRankOptions options) {
  require_device(ctx, "the graph", graph.offsets.device);
  require(options.damping >= 0 && options.damping < 1, "damping must be at least 0 and less than 1");
  require(options.tolerance > 0, "tolerance must be greater than 0");
  require(options.iterations.value_or(0) >= 0 && options.max_iterations >= 0, "iterations cannot be negative");
  require(!options.iterations || !vectors.starts.given(), "fixed iterations take no start");
  if (graph.partition) {
    require_same_on_all_ranks(
        *graph.partition->communicator, "their options, or their numbers of vectors",
        {options.damping, options.tolerance, static_cast<double>(options.iterations.value_or(-1)),
         static_cast<double>(options.max_iterations), static_cast<double>(vectors.ranks.shape[0])});
  }

  PageRankResult worst{0, 0, true};
  for_each_pass(vectors.ranks.shape[0], [&]<int Width>(Range range) {
    const int arrays = 3 + (options.iterations ? 0 : window_steps) + int{vectors.personalizations.given()} +
                       int{vectors.starts.given()};
    const double bytes = int{sizeof(double)} * arrays * Width * static_cast<double>(graph.nodes());
    if (ctx.backend() == Backend::cpu) {
      require_host_memory("ranking", bytes - static_cast<double>(ctx.scratch_size().shared));
    }
    worst = worse_of(worst, dispatch(ctx, [&](auto backend) {
                       return rank_pass<Width>(ctx, backend, graph, vectors, range, options);
                     }));
  });
  return worst;
}

}  // namespace

PageRankResult pagerank(Context& ctx, const Graph& graph, const Output<1>& ranks, const PageRankOptions& options) {
  PageRankResult result;
  with_all_ranks(graph, [&] {
    require(ranks.given() || graph.nodes() == 0, "ranks is a null pointer");
    require_output(ctx, "ranks", ranks, {graph.nodes()});
    require_optional_input(ctx, "personalization", options.personalization, {graph.nodes()});
    require_optional_input(ctx, "start", options.start, {graph.nodes()});
    result = rank_all(ctx, graph.storage(),
                      {as_one_row(options.personalization), as_one_row(options.start), as_one_row(ranks)}, options);
  });
  return result;
}

PageRankResult pagerank_each(Context& ctx, const Graph& graph, const Input<2>& personalizations, const Output<2>& ranks,
                             const PageRankOptions& options, const Input<2>& starts) {
  PageRankResult result;
  with_all_ranks(graph, [&] {
    const Shape<2> shape{personalizations.shape[0], graph.nodes()};
    require_input(ctx, "personalizations", personalizations, shape);
    require(ranks.given() || shape[0] * shape[1] == 0, "ranks is a null pointer");
    require_shape("ranks", ranks.shape.along, (shape[0] == 0 ? ranks.shape : shape).along);
    require_output(ctx, "ranks", ranks, shape);
    require_optional_input(ctx, "starts", starts, shape);
    require(!options.personalization.given() && !options.start.given(),
            "pagerank_each takes its personalizations and starts as arguments, not as options");
    result = rank_all(ctx, graph.storage(), {personalizations, starts, ranks}, options);
  });
  return result;
}

}  // namespace incerta
