#include "host/cli/graph/graph_flags.hpp"

namespace incerta::cli {
namespace {

struct ConvertFlags {
  GraphFlags graph;
  SpillOptions spilling;
};

Exit run_convert(const ConvertFlags& flags, CommonFlags common) {
  const std::string output = std::exchange(common.output, {});
  Run run(common);
  SpillOptions spilling = flags.spilling;
  spilling.progress = run.progress("building");
  const io::GraphSize size = io::convert_graph(run.context(), flags.graph.paths, output, flags.graph.stated_options(),
                                               spilling, run.reading());
  run.summary = {{"nodes", size.nodes}, {"edges", size.edges}};
  run.say("Converted {} nodes and {} edges", size.nodes, size.edges);
  run.finish();
  return Exit::success;
}

}  // namespace

Command convert_command() {
  const auto flags = std::make_shared<ConvertFlags>();
  const std::vector<Flag> own{
      {"--memory", ByteCount{&flags->spilling.memory},
       "The most to take, such as 4G, before spilling to disk (default: what is free)"},
      {"--spill-folder", &flags->spilling.spill_folder, "Where to spill (default: beside the output)"}};
  return {.name = "convert",
          .help = "Save a built graph in a form that opens at once",
          .writes = Writes::file,
          .flags = joined({flags->graph.table("GRAPH"), own}),
          .run = [flags](const CommonFlags& common) { return run_convert(*flags, common); }};
}

}  // namespace incerta::cli
