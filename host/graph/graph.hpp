#pragma once

#include "incerta/context.hpp"
#include "kernels/graph/arrange.hpp"
#include "kernels/graph/tiles.hpp"

namespace incerta::inline graph {

/// Sets the graph's bands and chunks, from its offsets alone.
void find_bands(Context& ctx, Graph::Storage& graph, Index core_rows, Index ghosts);

/// The edges of a graph in tiles.
EdgesByRow edges_by_row(Context& cpu, const Graph::Storage& graph);

/// Checks the edges and builds their graph. If `stated_nodes` is 0, the node count is one more than the largest id.
Graph::Storage build_graph(Context& ctx, const EdgeList& list, Index stated_nodes);

/// Checks the caller's compressed rows, and gives the row of each of their `entries`.
Array<NodeId> rows_of_entries(Context& ctx, const Input<1>& offsets, Index entries);

}  // namespace incerta::inline graph
