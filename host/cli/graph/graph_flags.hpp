#pragma once

// The flags of the commands that take a graph.

#include "host/cli/framework/run.hpp"
#include "incerta/io/graph.hpp"

namespace incerta::cli {

struct GraphFlags {
  std::vector<std::string> paths;
  bool weighted = false;
  bool unweighted = false;
  bool undirected = false;
  bool directed = false;
  io::EdgeOptions options;

  /// `name` is that of the argument or flag that takes the paths.
  std::vector<Flag> table(const std::string& name) {
    return {
        {name, InputPaths{&paths},
         "An edge list or its parts, a Matrix Market or WebGraph file, or a converted graph; gzip and zstd too; - is "
         "standard input"},
        {"--undirected", &undirected, "Add the reverse of every edge"},
        {.name = "--directed",
         .value = &directed,
         .help = "Add none, even if the file says that it is undirected",
         .excludes = "--undirected"},
        {"--weighted", &weighted, "The third column is a weight"},
        {.name = "--unweighted",
         .value = &unweighted,
         .help = "Every edge weighs 1, whatever other columns hold",
         .excludes = "--weighted"},
        {"--source", &options.source, "The column of sources, by its heading or its number from 1"},
        {"--target", &options.target, "The column of targets"},
        {.name = "--weight", .value = &options.weight, .help = "The column of weights", .excludes = "--unweighted"},
        {"--text-ids", &options.text_ids, "Read ids as text, even if the first ones are numbers"}};
  }

  [[nodiscard]] io::EdgeOptions stated_options() const {
    io::EdgeOptions stated = options;
    if (weighted || unweighted) stated.weighted = weighted;
    if (undirected || directed) stated.undirected = undirected;
    return stated;
  }

  [[nodiscard]] io::GraphFiles read(Run& run) const {
    return {run.communicator(), paths, stated_options(), run.reading()};
  }
};

}  // namespace incerta::cli
