#include "host/cli/graph/graph_input.hpp"

#include <algorithm>

namespace incerta::cli {
namespace {

void require_as_converted(const GraphFlags& flags, const io::StoredGraph& graph) {
  const bool weighted = graph.arrays.probabilities.size() > 0;
  const io::EdgeOptions& options = flags.options;
  if ((weighted ? flags.unweighted : flags.weighted) || (graph.undirected ? flags.directed : flags.undirected) ||
      !(options.source + options.target + options.weight).empty()) {
    io::refuse(flags.paths[0], "was converted as {} and {}, and its edges cannot be read another way",
               graph.undirected ? "undirected" : "directed", weighted ? "weighted" : "unweighted");
  }
}

}  // namespace

std::vector<Flag> GraphFlags::table(const std::string& name) {
  return {{name, InputPaths{&paths},
           "An edge list or its parts, a Matrix Market file, or a converted graph; gzip and zstd too; - is "
           "standard input"},
          {"--undirected", &undirected, "Add the reverse of every edge"},
          {"--directed", &directed, "Add none, even if the file says that it is undirected", "--undirected"},
          {"--weighted", &weighted, "The third column is a weight"},
          {"--unweighted", &unweighted, "Every edge weighs 1, whatever other columns hold", "--weighted"},
          {"--source", &options.source, "The column of sources, by its heading or its number from 1"},
          {"--target", &options.target, "The column of targets"},
          {"--weight", &options.weight, "The column of weights", "--unweighted"},
          {"--text-ids", &options.text_ids, "Read ids as text, even if the first ones are numbers"}};
}

GraphInput::GraphInput(Run& run, const GraphFlags& flags) : run_(run) {
  if (const auto converted = std::ranges::find_if(flags.paths, io::is_graph_file); converted != flags.paths.end()) {
    if (flags.paths.size() > 1) io::refuse(*converted, "is a converted graph, which cannot be one of several parts");
    if (run.communicator().size() > 1)
      io::refuse(*converted, "is a converted graph, which is laid out for one process; give its edge list");
    graph_ = io::open_graph_file(*converted, run.threads());
    require_as_converted(flags, graph_);
    return;
  }
  io::EdgeOptions options = flags.options;
  if (options.source == "0" || options.target == "0" || options.weight == "0")
    io::refuse("column 0", "columns count from 1");
  options.weights = flags.weighted     ? io::Weights::used
                    : flags.unweighted ? io::Weights::ignored
                                       : io::Weights::unstated;
  if (flags.undirected || flags.directed) options.undirected = flags.undirected;
  edges_ = io::read_edges(flags.paths, options, run.reading());
  graph_.ids = edges_->ids;
  graph_.undirected = edges_->undirected;
}

Graph GraphInput::build() {
  run_.enter(Phase::prepare);
  Context& ctx = run_.context();
  if (!edges_) return Graph::from_arrays(ctx, graph_.arrays, graph_.ids.owner);
  if (run_.communicator().size() > 1) {
    return Graph::from_shares(ctx, run_.communicator(), edges_->sources.view(), edges_->targets.view(),
                              {ids().size(), edges_->weights.view(), edges_->undirected}, [&] { edges_.reset(); });
  }
  Graph graph =
      Graph::from_edges(ctx, *OnDevice<1>(ctx, edges_->sources.view()), *OnDevice<1>(ctx, edges_->targets.view()),
                        {ids().size(), *OnDevice<1>(ctx, edges_->weights.view()), edges_->undirected});
  if (ctx.backend() == Backend::cpu) edges_.reset();
  return graph;
}

void GraphInput::use_where_it_fits(const std::function<void(const Graph&)>& use) {
  run_.enter(Phase::prepare);
  const Index edges = edges_ ? edges_->sources.size() : graph_.arrays.sources.size();
  run_.where_it_fits("graph", {JobKind::graph, static_cast<double>(edges)}, [&] { use(build()); });
}

}  // namespace incerta::cli
