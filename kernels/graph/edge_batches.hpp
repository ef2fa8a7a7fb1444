#pragma once

#include <algorithm>
#include <span>

#include "kernels/graph/arrange.hpp"

namespace incerta::inline graph {

struct DirectedEdge {
  /// Its place in the caller's list, which its reverse shares.
  Index index;
  NodeId source;
  NodeId target;
};
using EdgeBatch = std::span<const DirectedEdge>;

/// Calls `visit(batch)` on the directed edges in `range`. A visit can then start all of a batch's cache misses at once.
template <class Visit>
void for_each_batch(const EdgeList edges, Range range, const Visit& visit) {
  constexpr Index batch_edges = 64;
  DirectedEdge batch[2 * batch_edges];
  for (Index first = range.first; first < range.end(); first += batch_edges) {
    DirectedEdge* end = batch;
    for (Index edge = first; edge < std::min(first + batch_edges, range.end()); ++edge) {
      const auto from = static_cast<NodeId>(edges.source(edge));
      const auto to = static_cast<NodeId>(edges.target(edge));
      *end++ = {edge, from, to};
      if (edges.undirected && from != to) *end++ = {edge, to, from};
    }
    visit(EdgeBatch(batch, end));
  }
}

}  // namespace incerta::inline graph
