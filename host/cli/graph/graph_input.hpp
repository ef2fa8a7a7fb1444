#pragma once

// What the commands that take a graph share.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "host/cli/framework/run.hpp"
#include "host/io/graph/edge_file.hpp"
#include "host/io/graph/graph_file.hpp"

namespace incerta::cli {

struct GraphFlags {
  std::vector<std::string> paths;
  bool weighted = false;
  bool unweighted = false;
  bool undirected = false;
  bool directed = false;
  io::EdgeOptions options;

  /// `name` is that of the argument or flag that takes the paths.
  std::vector<Flag> table(const std::string& name);
};

/// A graph's files, read but not yet on a device.
class GraphInput {
 public:
  GraphInput(Run& run, const GraphFlags& flags);

  [[nodiscard]] const io::NodeIds& ids() const { return graph_.ids; }
  [[nodiscard]] bool undirected() const { return graph_.undirected; }

  /// Builds the graph where the run's context is. It may be called again only after building on a GPU.
  Graph build();
  /// Calls `use` with the graph, under `auto` on a GPU if it is large; and again on the CPU if that lacked memory.
  void use_where_it_fits(const std::function<void(const Graph&)>& use);

 private:
  Run& run_;
  /// It has arrays only if the file was converted.
  io::StoredGraph graph_;
  std::optional<io::EdgeFile> edges_;
};

}  // namespace incerta::cli
