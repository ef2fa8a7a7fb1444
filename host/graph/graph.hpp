#pragma once

#include "incerta/context.hpp"
#include "kernels/graph/arrange.hpp"

namespace incerta::inline graph {

/// Checks the values of the edges, and builds. Without `stated_nodes` it takes one more than the largest id.
Graph::Storage build_graph(Context& ctx, const EdgeList& list, Index stated_nodes);

/// Checks the caller's compressed rows, and gives the row of each of their `entries`.
Array<NodeId> rows_of_entries(Context& ctx, const Input<1>& offsets, Index entries);

}  // namespace incerta::inline graph
