#include "host/cli/framework/ids.hpp"
#include "host/cli/graph/graph_flags.hpp"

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

// The library would refuse these only after a large file has been read.
void require_valid_flags(const PageRankFlags& flags) {
  const PageRankOptions& options = flags.options;
  if (!(options.damping >= 0 && options.damping < 1))
    refuse_value("--damping", fmt::format("{} is outside [0, 1)", options.damping));
  if (!(options.tolerance > 0)) refuse_value("--tolerance", "must be greater than 0");
  if (options.iterations.value_or(0) < 0) refuse_value("--iterations", "cannot be negative");
  if (options.max_iterations < 0) refuse_value("--max-iterations", "cannot be negative");
  if (flags.top.value_or(1) < 1) refuse_value("--top", "must be at least 1");
}

// Takes each ranking to the output table and the summary.
class RankPrinter {
 public:
  RankPrinter(Run& run, const PageRankFlags& flags, const io::NodeIds& ids, const std::vector<io::NodeWeights>& sets)
      : run_(run),
        ids_(ids),
        by_set_(!flags.personalization_sets.empty()),
        shown_(std::min(ids.size(), flags.top.value_or(nodes_shown))),
        kept_(run.table() != nullptr && !flags.top ? ids.size() : shown_) {
    if (!flags.names.empty() && run.is_root()) names_ = io::read_names(flags.names, ids, run.reading().secondary());
    if (run.table() == nullptr) return;
    std::vector<io::Column> columns;
    if (by_set_)
      columns.push_back(
          io::text_column("set", std::ssize(sets), [&](Index i) -> std::string_view { return sets[i].name; }));
    columns.push_back(id_column("node", ids));
    columns.push_back({"score"});
    if (!names_.empty()) columns.push_back(io::text_column("name", names_));
    run.table()->start(columns, kept_ * (by_set_ ? std::ssize(sets) : 1));
  }

  /// How many nodes each ranking needs.
  [[nodiscard]] Index kept() const { return kept_; }

  void add(std::string_view set, const io::Ranking& ranking) {
    if (!run_.is_root()) return;
    run_.enter(Phase::write);
    if (run_.table() != nullptr) {
      run_.table()->add(kept_, [&](Index place, io::Cells& cells) {
        if (by_set_) cells << set;
        cells << Id{ids_, ranking.nodes[place]} << ranking.scores[place];
        if (!names_.empty()) cells << names_[ranking.nodes[place]];
      });
    }
    if (by_set_) lines_.push_back("Set " + io::printable(set));
    lines_.push_back(fmt::format("{:>20}  {:<12}{}", "node", "score", names_.empty() ? "" : "  name"));
    for (Index place = 0; place < shown_; ++place) list(set, ranking.nodes[place], ranking.scores[place]);
    run_.enter(Phase::compute);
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
  Json top_;
  std::vector<std::string> lines_;
};

Exit run_pagerank(const PageRankFlags& flags, const CommonFlags& common) {
  require_valid_flags(flags);
  Run run(common);
  io::GraphFiles files = flags.graph.read(run);
  const io::ReadOptions secondary = run.reading().secondary();
  std::vector<io::NodeWeights> seeds;
  if (const std::string path = flags.personalization + flags.personalization_sets; !path.empty())
    seeds = io::read_node_weights(path, files.ids(), {.named = !flags.personalization_sets.empty()}, secondary);
  const auto start = flags.start.empty() ? std::vector<double>() : io::read_scores(flags.start, files.ids(), secondary);
  RankPrinter printer(run, flags, files.ids(), seeds);
  io::RankOptions options{.top = printer.kept(), .start = start, .pagerank = flags.options};
  options.pagerank.progress = run.progress("ranking");

  // If a GPU proves too small, the CPU goes on from the sets that are done.
  std::size_t done = 0;
  PageRankResult worst{.converged = true};
  const auto take = [&](const io::NodeWeights& set, const io::Ranking& ranking) {
    worst = worse_of(worst, ranking.result);
    printer.add(set.name, ranking);
    ++done;
  };
  run.with_cpu_fallback("graph", files.job(), [&] {
    const io::LabelledGraph graph = files.build(run.context());
    run.enter(Phase::compute);
    if (seeds.empty()) {
      take({}, io::rank_nodes(run.context(), graph, options));
    } else {
      io::rank_nodes_each(run.context(), graph, std::span(seeds).subspan(done), take, options);
    }
    printer.summarize(worst, graph.edges());
  });
  run.finish();
  if (worst.converged || flags.options.iterations) return Exit::success;
  run.notice(fmt::format("not converged: the L1 error may be {:.2g}, above the tolerance of {:.2g}", worst.error_bound,
                         flags.options.tolerance));
  return Exit::not_converged;
}

}  // namespace

Command pagerank_command() {
  const auto flags = std::make_shared<PageRankFlags>();
  const std::vector<Flag> own{
      {"--damping", &flags->options.damping, "The probability of following a link (default 0.85)"},
      {"--personalize", InputPath{&flags->personalization}, "Lines of \"id weight\": where jumps land"},
      {.name = "--personalize-sets",
       .value = InputPath{&flags->personalization_sets},
       .help = "Lines of \"set id weight\": a ranking for each set",
       .excludes = "--personalize"},
      {"--tolerance", &flags->options.tolerance, "The bound on the L1 distance to the exact ranks (default 1e-6)"},
      {.name = "--start",
       .value = InputPath{&flags->start},
       .help = "Lines of \"id score\", such as earlier ranks, to start from",
       .excludes = "--personalize-sets"},
      {.name = "--iterations",
       .value = &flags->options.iterations,
       .help = "Take exactly this many steps from the uniform vector",
       .excludes = "--start"},
      {.name = "--max-iterations",
       .value = &flags->options.max_iterations,
       .help = "Give up after this many steps",
       .excludes = "--iterations"},
      {"--names", InputPath{&flags->names}, "Lines of \"id name\", to show beside the ids"},
      {"--top", &flags->top, "Print, and write, only this many nodes (default: print 10, write all)"}};
  return {.name = "pagerank",
          .help = "Rank the nodes of a graph",
          .writes = Writes::table,
          .flags = joined({flags->graph.table("GRAPH"), own}),
          .run = [flags](const CommonFlags& common) { return run_pagerank(*flags, common); }};
}

}  // namespace incerta::cli
