#pragma once

#include <string>
#include <vector>

#include "host/io/graph/edge_layout.hpp"
#include "host/io/graph/edge_store.hpp"

namespace incerta::io {

struct EdgeFile : EdgeStore {
  NodeIds ids;
  /// Whether each edge but a self-loop also stands for its reverse.
  bool undirected = false;
};

/// Reads a WebGraph or Matrix Market file, or the parts of an edge list. A folder stands for the files in it.
EdgeFile read_edges(const std::vector<std::string>& paths, const EdgeRequest& options, const SharedReading& reading);

class TextFile;
/// Reads a Matrix Market file or an edge list that is already open.
EdgeFile read_edges(TextFile& text, const EdgeRequest& options, const SharedReading& reading);

}  // namespace incerta::io
