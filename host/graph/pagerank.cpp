#include "incerta/pagerank.hpp"

#include <algorithm>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/graph/passes.hpp"
#include "host/graph/power_iteration.hpp"
#include "kernels/core/convert.hpp"

namespace incerta {
namespace {

// Runs `work` with the other ranks, if the graph is shared.
void with_all_ranks(const Graph& graph, const std::function<void()>& work) {
  const auto& partition = graph.storage().partition;
  if (partition) {
    partition->communicator->together(work);
  } else {
    work();
  }
}

// The caller's vectors, each [vectors, nodes]. The inputs may be left out.
struct Vectors {
  Input<2> personalizations;
  Input<2> starts;
  Output<2> ranks;
};

// The uniform distribution over the nodes. A spare row is not a node, and gets 0.
template <int Width, class Backend>
RowDistribution uniform_over(Backend backend, Scratch::Frame& frame, const Graph::Storage& graph) {
  const double each = 1 / static_cast<double>(graph.partition ? graph.partition->all_nodes : graph.nodes());
  if (!graph.partition || graph.partition->rows.spare < 0) return {nullptr, each};
  std::vector<double> weights(graph.nodes() * Width, each);
  std::fill_n(&weights[graph.partition->rows.spare * Width], Width, 0);
  auto* placed = frame.take<double>(std::ssize(weights));
  copy_values(backend, weights.data(), placed, std::ssize(weights));
  wait(backend);
  return {placed, 0};
}

// Ranks the vectors in `range`, of which there are at most `Width`.
template <int Width, class Backend>
PageRankResult rank_pass(Context& ctx, Backend backend, const Graph::Storage& graph, const Vectors& vectors,
                         Range range, const RankingPlan& plan, const PageRankOptions& options) {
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
  RowDistribution teleport = uniform;
  if (on_any_rank(graph, vectors.personalizations.given()))
    teleport = normalized(vectors.personalizations, Fault::bad_personalization, "the personalization weights");
  // Starting from the teleport vector leaves nodes that it cannot reach at exactly 0.
  RowDistribution start = options.iterations ? uniform : teleport;
  if (on_any_rank(graph, vectors.starts.given()))
    start = normalized(vectors.starts, Fault::bad_start, "the starting values");

  const Output<2> output = vectors.ranks.slice(0, range.first, range.count);
  const bool works_in_output = plan.is_lean && Width == 1 && output.type == Type::float64 &&
                               output.shape[1] == graph.nodes() && is_contiguous(output);
  double* ranks = works_in_output ? reinterpret_cast<double*>(output.data) : frame.take<double>(graph.nodes() * Width);
  const PageRankResult result =
      plan.gathers_floats
          ? PowerIteration<float, Width, Backend>(backend, graph, plan, options, teleport).run(start, ranks)
          : PowerIteration<double, Width, Backend>(backend, graph, plan, options, teleport).run(start, ranks);
  if (works_in_output) {
    const double* by_row = std::exchange(ranks, frame.take<double>(graph.nodes()));
    copy_values(backend, by_row, ranks, graph.nodes());
  }
  for_each_index(backend, graph.nodes(),
                 WriteRanks{.ranks = ranks, .width = Width, .node_of_row = graph.node_of_row.data, .output = output});
  wait(backend);
  return result;
}

void require_options(Context& ctx, const Graph::Storage& graph, const PageRankOptions& options) {
  require_device(ctx, "the graph", graph.offsets.device);
  require(options.damping >= 0 && options.damping < 1, "damping must be at least 0 and less than 1");
  require(options.tolerance > 0, "tolerance must be greater than 0");
  require(options.iterations.value_or(0) >= 0 && options.max_iterations >= 0, "iterations cannot be negative");
}

PageRankResult rank_all(Context& ctx, const Graph::Storage& graph, const Vectors& vectors, PageRankOptions options) {
  require_options(ctx, graph, options);
  require(!options.iterations || !vectors.starts.given(), "fixed iterations take no start");
  if (graph.partition) {
    require_same_on_all_ranks(
        *graph.partition->communicator, "their options, or their numbers of vectors",
        {options.damping, options.tolerance, static_cast<double>(options.iterations.value_or(-1)),
         static_cast<double>(options.max_iterations), static_cast<double>(vectors.ranks.shape[0])});
  }

  const bool in_floats = on_any_rank(graph, vectors.ranks.given() && vectors.ranks.type == Type::float32);
  const RankingRequest request{.vectors = vectors.ranks.shape[0],
                               .inputs = int{vectors.personalizations.given()} + int{vectors.starts.given()},
                               .output = in_floats ? Type::float32 : Type::float64};
  const RankingPlan plan = plan_ranking(ctx, graph, request, options);
  PageRankResult worst{0, 0, true};
  for_each_pass(request.vectors, plan.shares_passes, [&]<int Width>(Range range) {
    Scratch temporary(ctx.allocator(), Scratch::Growth::none);
    worst = worse_of(worst, dispatch(ctx, [&](auto backend) {
                       return rank_pass<Width>(ctx, plan.is_lean ? with_scratch(backend, temporary) : backend, graph,
                                               vectors, range, plan, options);
                     }));
    if (worst.stopped_by != Stop::progress) return;
    options.max_iterations = 0;  // The remaining vectors are written as they start.
    if (options.iterations) options.iterations = 0;
  });
  return worst;
}

}  // namespace

void prepare_ranking(Context& ctx, const Graph& graph, const PageRankOptions& options) {
  with_all_ranks(graph, [&] {
    require_options(ctx, graph.storage(), options);
    plan_ranking(ctx, graph.storage(), {.vectors = 1, .inputs = 0, .output = Type::float64}, options);
  });
}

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
