#include <algorithm>

#include "host/io/file/refuse.hpp"
#include "incerta/array.hpp"
#include "incerta/communicator.hpp"
#include "incerta/io/graph.hpp"

namespace incerta::io {
namespace {

// This rank's part of the options' start, on the device.
OnDevice<1> own_start(Context& ctx, const LabelledGraph& graph, const RankOptions& options) {
  if (options.top.value_or(1) < 1) refuse_option("top", "must be at least 1");
  if (options.pagerank.personalization.given() || options.pagerank.start.given())
    refuse_usage("give seeds to rank_nodes_each, and a start in [[start]]");
  if (options.start.empty()) return {ctx, Input<1>()};
  if (std::ssize(options.start) != graph.ids.size()) refuse_option("start", "needs a score for each node");
  return {ctx, view(options.start).slice(0, graph.first_node(), graph.nodes())};
}

// Gathers all ranks' scores on the first. The result is empty on the others.
Array<double> gather_on_first_rank(Context& ctx, Communicator& communicator, const View<double>& own) {
  const std::vector<double> part = download(ctx, own);
  std::vector<std::span<const double>> lists(communicator.size());
  lists[0] = part;
  std::vector<double> all;
  for (const std::vector<double>& list : communicator.deal(lists)) all.insert(all.end(), list.begin(), list.end());
  return upload(ctx, view(all));
}

// `own` is this rank's part of the scores.
Ranking best_of(Context& ctx, const LabelledGraph& graph, const View<double>& own, const RankOptions& options,
                const PageRankResult& result) {
  const bool is_shared = graph.communicator != nullptr;
  const Array<double> joined = is_shared ? gather_on_first_rank(ctx, *graph.communicator, own) : Array<double>();
  if (is_shared && graph.communicator->rank() != 0) return {{}, {}, result};
  const View<double> scores = is_shared ? joined : own;
  const Index count = std::min(scores.size(), options.top.value_or(INT64_MAX));
  const Array<std::int32_t> best(ctx, {count});
  const Array<double> best_scores(ctx, {count});
  top_k(ctx, scores, best, best_scores);
  return {download(ctx, best), download(ctx, best_scores), result};
}

}  // namespace

Ranking rank_nodes(Context& ctx, const LabelledGraph& graph, const RankOptions& options) {
  const OnDevice<1> start = own_start(ctx, graph, options);
  PageRankOptions own = options.pagerank;
  own.start = *start;
  const Array<double> scores(ctx, {graph.nodes()});
  const PageRankResult result = pagerank(ctx, graph, scores, own);
  return best_of(ctx, graph, scores, options, result);
}

PageRankResult rank_nodes_each(Context& ctx, const LabelledGraph& graph, std::span<const NodeWeights> seeds,
                               const std::function<void(const NodeWeights&, const Ranking&)>& sink,
                               const RankOptions& options) {
  const OnDevice<1> start = own_start(ctx, graph, options);
  PageRankResult worst{.converged = true};
  while (!seeds.empty()) {
    const std::span<const NodeWeights> group = seeds.first(std::min<std::size_t>(vectors_per_pass, seeds.size()));
    const Array<double, 2> scores(ctx, {std::ssize(group), graph.nodes()});
    std::vector<double> weights(scores.size());
    for (Index set = 0; set < std::ssize(group); ++set) {
      for (const auto& [node, weight] : group[set].entries) {
        if (node < 0 || node >= graph.ids.size()) refuse_option("seeds", "{} is not a node", node);
        if (const Index own = node - graph.first_node(); own >= 0 && own < graph.nodes())
          weights[scores.offset(set, own)] += weight;
      }
    }
    // Every set starts from the same row.
    const Input<2> starts((*start).data, Type::float64, {scores.shape, {0, 1}, ctx.device()});
    const PageRankResult result =
        pagerank_each(ctx, graph, *OnDevice<2>(ctx, View<double, 2>(weights.data(), scores.shape)), scores,
                      options.pagerank, options.start.empty() ? Input<2>() : starts);
    worst = worse_of(worst, result);
    for (Index set = 0; set < std::ssize(group); ++set) {
      const View<double> row(scores.data + scores.offset(set, 0), {graph.nodes()}, scores.device);
      if (sink) sink(group[set], best_of(ctx, graph, row, options, result));
    }
    if (result.stopped_by == Stop::progress) break;
    seeds = seeds.subspan(group.size());
  }
  return worst;
}

}  // namespace incerta::io
