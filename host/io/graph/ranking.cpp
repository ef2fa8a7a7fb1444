#include <algorithm>

#include "host/core/memory/memory_budget.hpp"
#include "host/io/file/refuse.hpp"
#include "incerta/array.hpp"
#include "incerta/communicator.hpp"
#include "incerta/io/graph.hpp"
#include "incerta/seed_queries.hpp"

namespace incerta::io {
namespace {

// The options' start, on the device.
OnDevice<1> own_start(Context& ctx, const LabelledGraph& graph, const RankOptions& options) {
  if (options.top.value_or(1) < 1) refuse_option("top", "must be at least 1");
  if (options.pagerank.personalization.given() || options.pagerank.start.given())
    refuse_usage("give seeds to rank_nodes_each, and a start in [[start]]");
  if (options.start.empty()) return {ctx, Input<1>()};
  if (std::ssize(options.start) != graph.nodes()) refuse_option("start", "needs a score for each node");
  return {ctx, view(options.start)};
}

// The options, with the memory that is left beside `vectors` vectors of scores and the start.
PageRankOptions options_beside(const LabelledGraph& graph, const RankOptions& options, Index vectors) {
  PageRankOptions own = options.pagerank;
  own.memory = memory_besides(
      own.memory, sizeof(double) * static_cast<double>(vectors * graph.nodes() + std::ssize(options.start)));
  return own;
}

Ranking best_in(Context& ctx, const View<double>& scores, Index most, double memory) {
  const Index count = std::min(scores.size(), most);
  Ranking ranking{std::vector<std::int32_t>(count), std::vector<double>(count), {}};
  if (ctx.backend() == Backend::cpu) {
    top_k(ctx, scores, view(ranking.nodes), view(ranking.scores),
          memory_besides(memory, (sizeof(std::int32_t) + sizeof(double)) * static_cast<double>(count)));
    return ranking;
  }
  const Array<std::int32_t> best(ctx, {count});
  const Array<double> best_scores(ctx, {count});
  top_k(ctx, scores, best, best_scores);
  copy(ctx, best, view(ranking.nodes));
  copy(ctx, best_scores, view(ranking.scores));
  return ranking;
}

// All ranks' lists, one after another, on the first rank. The result is empty on the others.
template <class T>
std::vector<T> gather_on_first_rank(Communicator& communicator, const std::vector<T>& own) {
  std::vector<std::span<const T>> lists(communicator.size());
  lists[0] = own;
  std::vector<T> all;
  for (const std::vector<T>& list : communicator.deal(lists)) all.insert(all.end(), list.begin(), list.end());
  return all;
}

// `own` is this rank's part of the scores. The first rank picks the best of each rank's best.
Ranking best_of(Context& ctx, const LabelledGraph& graph, const View<double>& own, Index most, double memory) {
  Ranking ranking = best_in(ctx, own, most, memory);
  if (graph.ids.communicator == nullptr) return ranking;
  for (std::int32_t& node : ranking.nodes) node += static_cast<std::int32_t>(graph.first_node());
  const std::vector<std::int32_t> nodes = gather_on_first_rank(*graph.ids.communicator, ranking.nodes);
  ranking.scores = gather_on_first_rank(*graph.ids.communicator, ranking.scores);
  const Array<double> scores = upload(ctx, view(ranking.scores));
  ranking = best_in(ctx, scores, most, memory);
  for (std::int32_t& place : ranking.nodes) place = nodes[place];
  return ranking;
}

// Pushing cannot cross ranks, so those answer by whole solves.
bool pushes(const LabelledGraph& graph, const RankOptions& options) {
  return options.local && graph.ids.communicator == nullptr;
}

void drop_zeros(Ranking& ranking) {
  ranking.scores.erase(std::ranges::find(ranking.scores, 0), ranking.scores.end());
  ranking.nodes.resize(ranking.scores.size());
}

void require_seeds(const LabelledGraph& graph, const NodeWeights& set) {
  for (const auto& [node, weight] : set.entries) {
    if (node < 0 || node >= graph.nodes()) refuse_option("seeds", "{} is not a node", node);
  }
}

// Each set's weights, as a row over the nodes.
Array<double, 2> dense_weights(Context& ctx, const LabelledGraph& graph, std::span<const NodeWeights> sets) {
  Array<double, 2> rows(ctx, {std::ssize(sets), graph.nodes()});
  std::vector<double> weights(graph.nodes());
  for (Index set = 0; set < std::ssize(sets); ++set) {
    std::ranges::fill(weights, 0);
    for (const auto& [node, weight] : sets[set].entries) weights[node] += weight;
    copy(ctx, view(weights), View<double>(rows.data + rows.offset(set, 0), {graph.nodes()}, ctx.device()));
  }
  return rows;
}

using Sink = std::function<void(const NodeWeights&, const Ranking&)>;

PageRankResult rank_group(Context& ctx, const LabelledGraph& graph, std::span<const NodeWeights> group,
                          const Input<1>& start, const RankOptions& options, const Sink& sink) {
  const Array<double, 2> scores = dense_weights(ctx, graph, group);
  const PageRankOptions own = options_beside(graph, options, std::ssize(group));
  // Every set starts from the same row.
  const Input<2> starts(start.data, Type::float64, {scores.shape, {0, 1}, ctx.device()});
  const PageRankResult result =
      pagerank_each(ctx, graph, scores, scores, own, options.start.empty() ? Input<2>() : starts);
  for (Index set = 0; sink && set < std::ssize(group); ++set) {
    const View<double> row(scores.data + scores.offset(set, 0), {graph.nodes()}, scores.device);
    Ranking ranking = best_of(ctx, graph, row, options.top.value_or(INT64_MAX), own.memory);
    ranking.result = result;
    if (options.local) drop_zeros(ranking);
    sink(group[set], ranking);
  }
  return result;
}

PageRankResult query_group(Context& ctx, const LabelledGraph& graph, std::span<const NodeWeights> group,
                           const RankOptions& options, const Sink& sink) {
  std::vector<Index> offsets{0};
  std::vector<std::int32_t> seeds;
  std::vector<double> weights;
  for (const NodeWeights& set : group) {
    for (const auto& [node, weight] : set.entries) {
      seeds.push_back(node);
      weights.push_back(weight);
    }
    offsets.push_back(std::ssize(seeds));
  }
  const Index k = std::min(options.top.value_or(1), graph.nodes());
  const Array<std::int32_t, 2> best(ctx, {std::ssize(group), k});
  const Array<double, 2> scores(ctx, best.shape);
  const OnDevice<1> placed(ctx, view(weights));
  const PageRankOptions& asked = options.pagerank;
  const PageRankResult result = pagerank_top_each(
      ctx, graph, *OnDevice<1>(ctx, view(offsets)), *OnDevice<1>(ctx, view(seeds)), best, scores,
      {.damping = asked.damping, .tolerance = asked.tolerance, .weights = *placed, .memory = asked.memory});
  const std::vector<std::int32_t> all_best = download(ctx, best);
  const std::vector<double> all_scores = download(ctx, scores);
  for (Index set = 0; sink && set < std::ssize(group); ++set) {
    const auto row_of = [&](const auto& all) {
      return std::vector(all.begin() + set * k, all.begin() + (set + 1) * k);
    };
    Ranking ranking{row_of(all_best), row_of(all_scores), result};
    drop_zeros(ranking);
    sink(group[set], ranking);
  }
  return result;
}

}  // namespace

void prepare_ranking(Context& ctx, const LabelledGraph& graph, const RankOptions& options) {
  if (pushes(graph, options)) return prepare_queries(ctx, graph, {.memory = options.pagerank.memory});
  incerta::prepare_ranking(ctx, graph, options_beside(graph, options, 1));
}

Ranking rank_nodes(Context& ctx, const LabelledGraph& graph, const RankOptions& options) {
  if (options.local) refuse_usage("[[local=true]] needs seeds");
  const OnDevice<1> start = own_start(ctx, graph, options);
  PageRankOptions own = options_beside(graph, options, 1);
  own.start = *start;
  const Array<double> scores(ctx, {graph.nodes()});
  const PageRankResult result = pagerank(ctx, graph, scores, own);
  Ranking ranking = best_of(ctx, graph, scores, options.top.value_or(INT64_MAX), own.memory);
  ranking.result = result;
  return ranking;
}

PageRankResult rank_nodes_each(Context& ctx, const LabelledGraph& graph, std::span<const NodeWeights> seeds,
                               const Sink& sink, const RankOptions& options) {
  constexpr Index most_queries_at_once = 1024;
  constexpr Index most_places_at_once = 1 << 22;
  const OnDevice<1> start = own_start(ctx, graph, options);
  const PageRankOptions& asked = options.pagerank;
  if (options.local &&
      (!options.top || !options.start.empty() || asked.iterations || asked.max_iterations != INT64_MAX))
    refuse_usage("[[local=true]] needs [[top]], and takes no [[start]], [[iterations]] or [[max_iterations]]");
  for (const NodeWeights& set : seeds) require_seeds(graph, set);
  const bool is_local = pushes(graph, options);
  const Index at_once = is_local
                            ? std::clamp<Index>(most_places_at_once / options.top.value_or(1), 1, most_queries_at_once)
                            : vectors_at_once(ctx, graph, asked.memory);
  PageRankResult worst{.converged = true};
  for (Index done = 0; done < std::ssize(seeds) && worst.stopped_by != Stop::progress; done += at_once) {
    const auto group = seeds.subspan(done, std::min(at_once, std::ssize(seeds) - done));
    worst = worse_of(worst, is_local ? query_group(ctx, graph, group, options, sink)
                                     : rank_group(ctx, graph, group, *start, options, sink));
    const double share = static_cast<double>(done + std::ssize(group)) / static_cast<double>(seeds.size());
    if (is_local && share < 1 && !asked.progress(share, worst)) worst.stopped_by = Stop::progress;
  }
  return worst;
}

}  // namespace incerta::io
