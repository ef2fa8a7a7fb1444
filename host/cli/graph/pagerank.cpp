#include <unistd.h>

#include <system_error>

#include "host/cli/graph/graph_flags.hpp"
#include "host/cli/graph/rank_printer.hpp"
#include "incerta/seed_queries.hpp"

namespace incerta::cli {
namespace {

struct PageRankFlags {
  GraphFlags graph;
  std::string personalization;
  std::string personalization_sets;
  std::string start;
  std::string names;
  std::optional<Index> top;
  std::optional<double> tolerance;
  bool local = false;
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
  const bool has_seeds = !(flags.personalization + flags.personalization_sets).empty();
  if (flags.local && !has_seeds) refuse_usage("--local needs --personalize or --personalize-sets");
  if (flags.local && (!flags.start.empty() || options.iterations || options.max_iterations != INT64_MAX))
    refuse_usage("--local takes no --start, --iterations or --max-iterations");
  // The names may be read last.
  if (!flags.names.empty() && !io::is_pipe(flags.names) && access(flags.names.c_str(), R_OK) != 0)
    throw Error(ErrorCode::invalid_data, std::generic_category().message(errno), {},
                {.reason = Reason::file_system, .file_place = {flags.names}});
}

// What the files that go with a graph say of its nodes.
struct NodeInputs {
  std::vector<io::NodeWeights> seeds{};
  std::vector<double> start{};
  RankListing listing;
};

NodeInputs read_node_inputs(Run& run, const PageRankFlags& flags, const io::NodeIds& ids) {
  const io::ReadOptions secondary = run.reading().secondary();
  const bool by_set = !flags.personalization_sets.empty();
  // Local push finds only the best few.
  const std::optional<Index> top = flags.local ? flags.top.value_or(nodes_shown) : flags.top;
  NodeInputs inputs{.listing = {top, flags.names}};
  if (const std::string path = flags.personalization + flags.personalization_sets; !path.empty())
    inputs.seeds = io::read_node_weights(path, ids, {.named = by_set}, secondary);
  if (!flags.start.empty()) inputs.start = io::read_scores(flags.start, ids, secondary);
  for (const io::NodeWeights& set : inputs.seeds) {
    if (by_set) inputs.listing.sets.push_back(set.name);
  }
  return inputs;
}

Exit run_pagerank(PageRankFlags flags, const CommonFlags& common) {
  flags.options.tolerance = flags.tolerance.value_or(flags.local ? QueryOptions().tolerance : flags.options.tolerance);
  require_valid_flags(flags);
  Run run(common);
  io::GraphFiles files = flags.graph.read(run);

  // If a GPU proves too small, the CPU goes on from the sets that are done.
  NodeInputs inputs;
  std::optional<RankPrinter> printer;
  PageRankResult worst{.converged = true};
  const auto take = [&](const io::NodeWeights& /*set*/, const io::Ranking& ranking) {
    worst = worse_of(worst, ranking.result);
    printer->add(ranking);
  };
  run.with_cpu_fallback("graph", files.job(), [&] {
    const io::LabelledGraph graph = files.build(run.context());
    if (!printer) {
      inputs = read_node_inputs(run, flags, graph.ids);
      printer.emplace(run, graph.ids, inputs.listing);
    }
    io::RankOptions options{
        .top = printer->kept(), .start = inputs.start, .pagerank = flags.options, .local = flags.local};
    options.pagerank.progress = run.progress("ranking");
    run.enter(Phase::prepare);
    io::prepare_ranking(run.context(), graph, options);
    run.enter(Phase::compute);
    if (inputs.seeds.empty()) {
      take({}, io::rank_nodes(run.context(), graph, options));
    } else {
      io::rank_nodes_each(run.context(), graph, std::span(inputs.seeds).subspan(printer->added()), take, options);
    }
    printer->summarize(worst, graph.edges());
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
      {"--tolerance", &flags->tolerance,
       "The bound on the L1 distance to the exact ranks (default 1e-6; with --local 1e-4)"},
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
      {"--top", &flags->top, "Print, and write, only this many nodes (default: print 10, write all)"},
      {"--local", &flags->local,
       "Find the best nodes for each set of seeds by local push, which is quicker for many sets"},
      {"--memory", ByteCount{&flags->options.memory},
       "The most to take besides the graph, such as 4G (default: what is free)"}};
  return {.name = "pagerank",
          .help = "Rank the nodes of a graph",
          .writes = Writes::table,
          .flags = joined({flags->graph.table("GRAPH"), own}),
          .run = [flags](const CommonFlags& common) { return run_pagerank(*flags, common); }};
}

}  // namespace incerta::cli
