#include <memory>

#include "host/cli/graph/graph_input.hpp"

namespace incerta::cli {
namespace {

Exit run_convert(const GraphFlags& flags, CommonFlags common) {
  OutputFile file(std::exchange(common.output, {}));
  Run run(common);
  GraphInput input(run, flags);
  Graph graph = input.build();
  run.enter(Phase::write);
  const GraphArrays built = graph.arrays();
  if (built.offsets.device == host) {
    io::write_graph_file({built, input.ids(), input.undirected()}, run.threads(), file);
  } else {
    const auto offsets = download(run.context(), built.offsets);
    const auto sources = download(run.context(), built.sources);
    const auto probabilities = download(run.context(), built.probabilities);
    const auto shares = download(run.context(), built.shares);
    const auto node_of_row = download(run.context(), built.node_of_row);
    const GraphArrays copied{view(offsets), view(sources), view(probabilities), view(shares), view(node_of_row)};
    io::write_graph_file({copied, input.ids(), input.undirected()}, run.threads(), file);
  }
  file.commit();
  run.summary = {{"nodes", graph.nodes()}, {"edges", graph.edges()}};
  run.say("Converted {} nodes and {} edges", graph.nodes(), graph.edges());
  run.finish();
  return Exit::success;
}

}  // namespace

Command convert_command() {
  const auto flags = std::make_shared<GraphFlags>();
  return {"convert", "Save a built graph in a form that opens at once", Writes::file, flags->table("GRAPH"),
          [flags](const CommonFlags& common) { return run_convert(*flags, common); }};
}

}  // namespace incerta::cli
