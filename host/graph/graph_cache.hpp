#pragma once

// What is derived from a graph on first use, and then kept with it.

#include "host/core/on_first_use.hpp"
#include "host/graph/halo.hpp"
#include "kernels/graph/blocks/blocks.hpp"
#include "kernels/graph/push/out_edges.hpp"

namespace incerta::inline graph {

struct BlockedGraph : Blocks {
  HaloRows halo{};
};

struct GraphCache {
  OnFirstUse<bool> has_locality;
  OnFirstUse<BlockedGraph> blocks;
  OnFirstUse<OutEdges> out_edges;
  /// As it was at the first query, since finding it takes longer than most queries do.
  OnFirstUse<double> free_memory;
};

}  // namespace incerta::inline graph
