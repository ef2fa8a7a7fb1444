#include "host/cli/graph/graph_flags.hpp"

namespace incerta::cli {
namespace {

Exit run_convert(const GraphFlags& flags, CommonFlags common) {
  OutputFile file(std::exchange(common.output, {}));
  Run run(common);
  io::GraphFiles files = flags.read(run);
  run.enter(Phase::prepare);
  const io::LabelledGraph graph = files.build(run.context());
  run.enter(Phase::write);
  io::save_graph(run.context(), graph, file);
  file.commit();
  run.summary = {{"nodes", graph.nodes()}, {"edges", graph.edges()}};
  run.say("Converted {} nodes and {} edges", graph.nodes(), graph.edges());
  run.finish();
  return Exit::success;
}

}  // namespace

Command convert_command() {
  const auto flags = std::make_shared<GraphFlags>();
  return {.name = "convert",
          .help = "Save a built graph in a form that opens at once",
          .writes = Writes::file,
          .flags = flags->table("GRAPH"),
          .run = [flags](const CommonFlags& common) { return run_convert(*flags, common); }};
}

}  // namespace incerta::cli
