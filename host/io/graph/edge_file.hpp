#pragma once

#include <string>
#include <vector>

#include "host/io/file/growing_array.hpp"
#include "host/io/graph/edge_layout.hpp"
#include "host/io/graph/id_table.hpp"

namespace incerta::io {

struct EdgeFile {
  NodeIds ids;
  GrowingArray<Handle> sources;
  GrowingArray<Handle> targets;
  /// Empty unless weights are used.
  GrowingArray<double> weights;
  /// Whether each edge but a self-loop also stands for its reverse.
  bool undirected = false;
};

/// Reads a Matrix Market file, or the parts of an edge list. A folder stands for the files in it.
EdgeFile read_edges(const std::vector<std::string>& paths, const EdgeRequest& options, const SharedReading& reading);

class TextFile;
/// Reads a Matrix Market file or an edge list that is already open.
EdgeFile read_edges(TextFile& text, const EdgeRequest& options, const SharedReading& reading);

}  // namespace incerta::io
