#pragma once

// A graph's edges by their sources, for pushing rank along them.

#include "kernels/graph/graph.hpp"

namespace incerta::inline graph {

struct OutEdges {
  /// [rows + 1]
  Array<Index> offsets;
  /// [edges]: rows.
  Array<NodeId> targets;
  /// [edges], or empty if the graph has no weights.
  Array<double> probabilities;
  Array<NodeId> row_of_node;
};

/// Per row: inverts `node_of_row`.
struct FindRowOfNode {
  const NodeId* node_of_row;
  NodeId* row_of_node;

  INCERTA_HOST_DEVICE void operator()(Index row) const { row_of_node[node_of_row[row]] = static_cast<NodeId>(row); }
};

/// Fills all of `out` but `row_of_node`.
void transpose_edges(Cpu cpu, const Graph::Storage& graph, const OutEdges& out);
void transpose_edges(Cuda cuda, const Graph::Storage& graph, const OutEdges& out);

}  // namespace incerta::inline graph
