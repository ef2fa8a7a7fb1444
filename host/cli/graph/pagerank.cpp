#include "incerta/pagerank.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "host/cli/framework/ids.hpp"
#include "host/cli/graph/graph_input.hpp"
#include "host/io/graph/node_tables.hpp"

namespace incerta::cli {
namespace {

constexpr Index nodes_shown = 10;

struct PageRankFlags {
  GraphFlags graph;
  std::string personalization;
  std::string personalization_sets;
  std::string start;
  std::string names;
  std::optional<Index> top;
  PageRankOptions options;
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

View<double> row_of(const View<double, 2>& table, Index row) {
  return {table.data + table.offset(row, 0), {table.shape[1]}, table.device};
}

// Takes each vector's best nodes to the output table and the summary.
class RankReport {
 public:
  RankReport(Run& run, const PageRankFlags& flags, const io::NodeIds& ids, const std::vector<io::NodeWeights>& sets)
      : run_(run),
        ids_(ids),
        names_(flags.names.empty() || !run.leads() ? std::vector<std::string>()
                                                   : io::read_names(flags.names, ids, run.reading().secondary())),
        by_set_(!flags.personalization_sets.empty()),
        shown_(std::min(ids.size(), flags.top.value_or(nodes_shown))),
        kept_(run.table() != nullptr && !flags.top ? ids.size() : shown_) {
    if (run.table() == nullptr) return;
    std::vector<io::Column> columns{id_column("node", ids), {"score"}};
    if (!names_.empty())
      columns.push_back(text_column(
          "name", ids.size(), [&](Index i) -> auto& { return names_[i]; }));
    if (by_set_)
      columns.insert(columns.begin(), text_column(
                                          "set", std::ssize(sets), [&](Index i) -> auto& { return sets[i].name; }));
    run.table()->start(columns, kept_ * (by_set_ ? std::ssize(sets) : 1));
  }

  /// `own` is this rank's part of the vector.
  void add(std::string_view set, const View<double>& own) {
    run_.enter(Phase::write);
    Context& ctx = run_.context();
    const bool is_shared = run_.communicator().size() > 1;
    const Array<double> whole = is_shared ? joined_on_first_rank(own) : Array<double>();
    if (!run_.leads()) return;
    const View<double> ranks = is_shared ? whole : own;
    const Array<std::int32_t> best(ctx, {kept_});
    const Array<double> best_scores(ctx, {kept_});
    top_k(ctx, ranks, best, best_scores);
    const std::vector<std::int32_t> nodes = download(ctx, best);
    const std::vector<double> scores = download(ctx, best_scores);
    if (run_.table() != nullptr) {
      run_.table()->add(kept_, [&](Index place, io::Cells& cells) {
        if (by_set_) cells << set;
        cells << Id{ids_, nodes[place]} << scores[place];
        if (!names_.empty()) cells << names_[nodes[place]];
      });
    }
    if (by_set_) lines_.push_back("Set " + io::printable(set));
    lines_.push_back(fmt::format("{:>20}  {:<12}{}", "node", "score", names_.empty() ? "" : "  name"));
    for (Index place = 0; place < shown_; ++place) list(set, nodes[place], scores[place]);
  }

  void summarize(const PageRankResult& result, Index own_edges) {
    Communicator& ranks = run_.communicator();
    const Index edges = ranks.sum(own_edges);
    run_.summary = {{"nodes", ids_.size()},
                    {"edges", edges},
                    {"iterations", result.iterations},
                    {"error_bound", result.error_bound},
                    {"converged", result.converged},
                    {"top", std::move(top_)}};
    if (ranks.size() > 1) {
      run_.summary["edges_of_ranks"] = ranks.gather(own_edges);
      run_.summary["bytes_a_step"] = ranks.sum(result.bytes_a_step);
    }
    run_.say("PageRank of {} nodes and {} edges, on {}", ids_.size(), edges, run_.context().description());
    run_.say("After {} iterations the L1 error is at most {:.2g}", result.iterations, result.error_bound);
    for (const std::string& line : lines_) run_.say("{}", line.substr(0, line.find_last_not_of(' ') + 1));
  }

 private:
  Array<double> joined_on_first_rank(const View<double>& own) {
    const std::vector<double> part = download(run_.context(), own);
    std::vector<std::span<const double>> lists(run_.communicator().size());
    lists[0] = part;
    std::vector<double> all;
    for (const std::vector<double>& list : run_.communicator().deal(lists))
      all.insert(all.end(), list.begin(), list.end());
    return upload(run_.context(), view(all));
  }

  void list(std::string_view set, Index node, double score) {
    const Id id{ids_, node};
    auto& entry = top_.emplace_back();
    if (by_set_) entry["set"] = set;
    entry["node"] = id.json();
    entry["score"] = score;
    if (!names_.empty()) entry["name"] = names_[node];
    lines_.push_back(
        fmt::format("{:>20}  {:<12.6g}  {}", id.printed(), score, names_.empty() ? "" : io::printable(names_[node])));
  }

  Run& run_;
  const io::NodeIds& ids_;
  std::vector<std::string> names_;
  bool by_set_;
  Index shown_;
  Index kept_;
  nlohmann::ordered_json top_;
  std::vector<std::string> lines_;
};

// Ranks a few sets of seeds, or the plain PageRank if there are none.
PageRankResult rank(Context& ctx, const Graph& graph, std::span<const io::NodeWeights> sets,
                    const std::vector<double>& start, PageRankOptions options, const View<double, 2>& ranks) {
  const Input<1> own_start =
      start.empty() ? Input<1>() : Input<1>(view(start).slice(0, graph.first_node(), graph.nodes()));
  const OnDevice<1> guess(ctx, own_start);
  if (sets.empty()) {
    options.start = *guess;
    return pagerank(ctx, graph, row_of(ranks, 0), options);
  }
  std::vector<double> weights(ranks.size());
  for (Index set = 0; set < std::ssize(sets); ++set) {
    for (const auto& [node, weight] : sets[set].entries) {
      if (const Index own = node - graph.first_node(); own >= 0 && own < graph.nodes())
        weights[ranks.offset(set, own)] += weight;
    }
  }
  const Input<2> starts = start.empty() ? Input<2>() : Input<2>((*guess).data, Type::float64, ranks);
  return pagerank_each(ctx, graph, *OnDevice<2>(ctx, View<double, 2>(weights.data(), ranks.shape)), ranks, options,
                       starts);
}

std::vector<io::NodeWeights> read_seeds(Run& run, const PageRankFlags& flags, const io::NodeIds& ids) {
  const std::string path = flags.personalization + flags.personalization_sets;
  if (path.empty()) return {};
  return io::read_node_weights(path, ids, !flags.personalization_sets.empty(), "a node of the graph",
                               run.reading().secondary());
}

Exit run_pagerank(const PageRankFlags& flags, const CommonFlags& common) {
  require_sensible(flags);
  Run run(common);
  GraphInput input(run, flags.graph);
  const std::vector<io::NodeWeights> sets = read_seeds(run, flags, input.ids());
  const auto start = flags.start.empty() ? std::vector<double>()
                                         : io::read_scores(flags.start, input.ids(), run.reading().secondary());
  RankReport report(run, flags, input.ids(), sets);

  PageRankOptions options = flags.options;
  options.progress = [&](const PageRankResult& now) {
    run.show_progress("ranking", options.iterations
                                     ? static_cast<double>(now.iterations) / static_cast<double>(*options.iterations)
                                     : std::log(now.error_bound / 2) / std::log(options.tolerance / 2));
    return true;
  };
  const Index vectors = std::max<Index>(1, std::ssize(sets));
  Index done = 0;
  PageRankResult worst{0, 0, true};
  input.use_where_it_fits([&](const Graph& graph) {
    while (done < vectors) {
      const Array<double, 2> ranks(run.context(), {std::min<Index>(vectors_per_pass, vectors - done), graph.nodes()});
      run.enter(Phase::compute);
      const auto group = std::span(sets).subspan(done, sets.empty() ? 0 : ranks.shape[0]);
      worst = worse_of(worst, rank(run.context(), graph, group, start, options, ranks));
      for (Index i = 0; i < ranks.shape[0]; ++i, ++done)
        report.add(sets.empty() ? "" : sets[done].name, row_of(ranks, i));
    }
    report.summarize(worst, graph.edges());
  });
  run.finish();
  if (worst.converged || options.iterations) return Exit::success;
  run.notice(fmt::format("not converged: the L1 error may be {:.2g}, above the tolerance of {:.2g}", worst.error_bound,
                         options.tolerance));
  return Exit::not_converged;
}

}  // namespace

Command pagerank_command() {
  const auto flags = std::make_shared<PageRankFlags>();
  const std::vector<Flag> own{
      {"--damping", &flags->options.damping, "The probability of following a link (default 0.85)"},
      {"--personalize", InputPath{&flags->personalization}, "Lines of \"id weight\": where jumps land"},
      {"--personalize-sets", InputPath{&flags->personalization_sets},
       "Lines of \"set id weight\": a ranking for each set", "--personalize"},
      {"--tolerance", &flags->options.tolerance, "The bound on the L1 distance to the exact ranks (default 1e-6)"},
      {"--start", InputPath{&flags->start}, "Lines of \"id score\", such as earlier ranks, to start from",
       "--personalize-sets"},
      {"--iterations", &flags->options.iterations, "Take exactly this many steps from the uniform vector", "--start"},
      {"--max-iterations", &flags->options.max_iterations, "Give up after this many steps", "--iterations"},
      {"--names", InputPath{&flags->names}, "Lines of \"id name\", to show beside the ids"},
      {"--top", &flags->top, "Print, and write, only this many nodes (default: print 10, write all)"}};
  return {"pagerank", "Rank the nodes of a graph", Writes::table, joined({flags->graph.table("GRAPH"), own}),
          [flags](const CommonFlags& common) { return run_pagerank(*flags, common); }};
}

}  // namespace incerta::cli
