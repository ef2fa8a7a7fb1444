#include <algorithm>
#include <cmath>
#include <memory>

#include "host/cli/run.hpp"
#include "host/io/edge_list.hpp"
#include "host/io/refuse.hpp"
#include "incerta/markov.hpp"

namespace incerta::cli {
namespace {

// An estimate of where the CPU's time to build and rank exceeds the time to start CUDA.
constexpr std::size_t edges_worth_a_gpu = 20'000'000;
constexpr Index nodes_shown = 10;

struct PageRankFlags {
  std::string graph;
  std::string personalization;
  bool undirected = false;
  bool weighted = false;
  bool unweighted = false;
  std::optional<Index> top;
  PageRankOptions options;
};

struct Ranking {
  PageRankResult result;
  Index edges;
  std::vector<double> scores;
};

struct RankedNode {
  std::uint64_t id;
  double score;
};

// These are refused before a large file is read.
void require_sensible(const PageRankFlags& flags) {
  const PageRankOptions& options = flags.options;
  if (!(options.damping >= 0 && options.damping < 1)) io::refuse("--damping", "{} is outside [0, 1)", options.damping);
  if (!(options.tolerance > 0)) io::refuse("--tolerance", "must be greater than 0");
  if (options.iterations.value_or(0) < 0) io::refuse("--iterations", "cannot be negative");
  if (options.max_iterations < 0) io::refuse("--max-iterations", "cannot be negative");
  if (flags.top.value_or(1) < 1) io::refuse("--top", "must be at least 1");
}

Ranking rank(Run& run, const PageRankFlags& flags, const io::EdgeFile& file,
             const std::vector<double>& personalization) {
  Context& ctx = run.context();
  const Graph graph = Graph::from_edges(ctx, *on_device(ctx, file.sources), *on_device(ctx, file.targets),
                                        {.weights = *on_device(ctx, file.weights), .undirected = flags.undirected});
  const auto teleport = on_device(ctx, personalization);
  const Array<double> scores(ctx, {graph.nodes()});
  PageRankOptions options = flags.options;
  options.personalization = *teleport;
  options.progress = [&](const PageRankResult& now) {
    run.show_progress("ranking", options.iterations
                                     ? static_cast<double>(now.iterations) / static_cast<double>(*options.iterations)
                                     : std::log(now.error_bound / 2) / std::log(options.tolerance / 2));
    return true;
  };
  run.enter(Phase::compute);
  const PageRankResult result = pagerank(ctx, graph, scores, options);
  return {result, graph.edges(), download(ctx, scores)};
}

Ranking rank_where_it_fits(Run& run, const PageRankFlags& flags, const io::EdgeFile& file,
                           const std::vector<double>& personalization) {
  run.enter(Phase::prepare);
  try {
    if (file.sources.size() >= edges_worth_a_gpu) run.prefer_gpu();
    return rank(run, flags, file, personalization);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory || !run.leave_gpu()) throw;
    run.notice("the graph does not fit on the GPU, so it runs on the CPU");
    return rank(run, flags, file, personalization);
  }
}

// Ties go to the smaller id.
std::vector<RankedNode> best_first(const std::vector<std::uint64_t>& ids, const std::vector<double>& scores,
                                   Index count) {
  std::vector<RankedNode> nodes(ids.size());
  std::ranges::transform(ids, scores, nodes.begin(), [](std::uint64_t id, double score) {
    return RankedNode{id, score};
  });
  const auto better = [](const RankedNode& a, const RankedNode& b) {
    return a.score != b.score ? a.score > b.score : a.id < b.id;
  };
  if (count < std::ssize(nodes)) {
    std::ranges::nth_element(nodes, nodes.begin() + count, better);
    nodes.resize(static_cast<std::size_t>(count));
  }
  std::ranges::sort(nodes, better);
  return nodes;
}

void report(Run& run, const PageRankFlags& flags, const io::EdgeFile& file, const Ranking& ranking) {
  run.enter(Phase::write);
  const Index nodes = std::ssize(ranking.scores);
  const auto best =
      best_first(file.nodes.ids(), ranking.scores, flags.top.value_or(run.table() != nullptr ? nodes : nodes_shown));
  if (run.table() != nullptr) {
    run.table()->start("node", {"score"}, std::ssize(best));
    for (const RankedNode& node : best) run.table()->add(node.id, {&node.score, 1});
  }

  const auto [iterations, error_bound, converged] = ranking.result;
  run.summary = {{"nodes", nodes},
                 {"edges", ranking.edges},
                 {"iterations", iterations},
                 {"error_bound", error_bound},
                 {"converged", converged}};
  run.say("PageRank of {} nodes and {} edges, on {}", nodes, ranking.edges, run.context().description());
  run.say("After {} iterations the L1 error is at most {:.2g}", iterations, error_bound);
  run.say("{:>20}  score", "node");
  const Index shown = std::min(std::ssize(best), flags.top.value_or(nodes_shown));
  for (const RankedNode& node : std::span(best).first(static_cast<std::size_t>(shown))) {
    run.summary["top"].push_back({{"node", node.id}, {"score", node.score}});
    run.say("{:>20}  {:.6g}", node.id, node.score);
  }
}

Exit run_pagerank(const PageRankFlags& flags, const CommonFlags& common) {
  require_sensible(flags);
  Run run(common);
  const io::Weights weights = flags.weighted     ? io::Weights::used
                              : flags.unweighted ? io::Weights::ignored
                                                 : io::Weights::unstated;
  const io::EdgeFile file =
      io::read_edge_list(flags.graph, weights, [&](double share) { run.show_progress("reading", share); });
  if (file.unknown_headings > 0)
    run.notice(fmt::format("took the first {} line(s) of words as a title or header", file.unknown_headings));
  if (file.says_undirected && !flags.undirected) {
    run.notice("the file calls its graph undirected; without --undirected each line is an edge in one direction");
  }
  const auto personalization =
      flags.personalization.empty() ? std::vector<double>() : io::read_node_weights(flags.personalization, file.nodes);

  const Ranking ranking = rank_where_it_fits(run, flags, file, personalization);
  report(run, flags, file, ranking);
  run.finish();
  if (ranking.result.converged || flags.options.iterations) return Exit::success;
  run.notice(fmt::format("not converged: the L1 error may be {:.2g}, above the tolerance of {:.2g}",
                         ranking.result.error_bound, flags.options.tolerance));
  return Exit::not_converged;
}

}  // namespace

Command pagerank_command() {
  const auto flags = std::make_shared<PageRankFlags>();
  return {"pagerank",
          "Rank the nodes of a graph",
          true,
          {{"GRAPH", InputPath{&flags->graph},
            "Lines of \"source target [weight]\", plain or gzipped; - is standard input"},
           {"--damping", &flags->options.damping, "The probability of following a link (default 0.85)"},
           {"--undirected", &flags->undirected, "Add the reverse of every edge"},
           {"--weighted", &flags->weighted, "The third column, or one headed weight, is a weight"},
           {"--unweighted", &flags->unweighted, "Ignore all but the first two columns", "--weighted"},
           {"--personalize", InputPath{&flags->personalization}, "Lines of \"id weight\": where jumps land"},
           {"--tolerance", &flags->options.tolerance, "The bound on the L1 distance to the exact ranks (default 1e-6)"},
           {"--iterations", &flags->options.iterations, "Take exactly this many steps from the uniform vector"},
           {"--max-iterations", &flags->options.max_iterations, "Give up after this many steps", "--iterations"},
           {"--top", &flags->top, "Print, and write, only this many nodes (default: print 10, write all)"}},
          [flags](const CommonFlags& common) { return run_pagerank(*flags, common); }};
}

}  // namespace incerta::cli
