#pragma once

// Builds the arrays of a graph that is larger than memory. `io::convert_graph` does so from files.

#include <cstddef>
#include <functional>
#include <span>
#include <string>

#include "incerta/graph.hpp"
#include "incerta/progress.hpp"

namespace incerta {

/// Edges on the host, as `Graph::from_edges` takes them.
using EdgeVisitor = std::function<void(const Input<1>& sources, const Input<1>& targets, const Input<1>& weights)>;

struct EdgeStream {
  Index nodes;
  /// Passes all the edges to its visitor, in parts. It is called twice, and must give the same edges in the same order.
  std::function<void(const EdgeVisitor&)> read;
  /// Whether every part has weights, or none has.
  bool weighted = false;
  bool undirected = false;
  /// Called once the edges are no longer needed.
  std::function<void()> when_read{};
};

struct SpillOptions {
  /// The most working memory to take, in bytes; 0 for what is free.
  double memory = 0;
  /// Where files without names hold the rest. By default, the temporary folder.
  std::string spill_folder{};
  /// A call that it stops throws.
  Progress<> progress{};
};

/// Gets the members of `GraphArrays` in their order, each in any number of pieces. `member` counts from 0.
using ArraySink = std::function<void(int member, std::span<const std::byte> piece)>;

/// Gives `sink` the arrays that `Graph::from_edges` would build on the CPU, and returns the number of edges. It keeps
/// 24 bytes a node in memory (32 with weights), and spills 8 bytes an edge (24). Blocks.
INCERTA_API Index stream_graph_arrays(Context& ctx, const EdgeStream& edges, const ArraySink& sink,
                                      const SpillOptions& options = {});

}  // namespace incerta
