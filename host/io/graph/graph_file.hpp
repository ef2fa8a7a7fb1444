#pragma once

// A built graph and its ids, stored so that they are used in place through a memory map. docs/graph-files.md has the
// format.

#include <memory>
#include <string>

#include "incerta/graph.hpp"
#include "incerta/io/node_ids.hpp"
#include "incerta/output_file.hpp"

namespace incerta::io {

struct StoredGraph {
  /// The arrays are on the host, and kept alive by the owner of `ids`.
  GraphArrays arrays;
  NodeIds ids;
  bool undirected = false;
};

bool is_graph_file(const std::string& path);
/// Refuses a file that is damaged, or of a later version.
StoredGraph open_graph_file(const std::string& path, int threads);
void write_graph_file(const StoredGraph& graph, int threads, OutputFile& file);

}  // namespace incerta::io
