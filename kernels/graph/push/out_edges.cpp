// A counting sort by source. A tile's edges are in that order already, so a task takes a run of sources and finds their
// edges in each tile by bisection.

#include "kernels/graph/push/out_edges.hpp"

#include "kernels/core/memory.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/core/sort_scan.hpp"
#include "kernels/graph/tiles.hpp"

namespace incerta::inline graph {
namespace {

// Calls `visit(edge, source, target)` for each edge. Those of one source come on one thread, in a fixed order.
template <class Visit>
void for_each_edge_by_source(Cpu cpu, const Graph::Storage& graph, const Visit& visit) {
  constexpr Index tasks_per_thread = 16;
  constexpr Index fewest_sources = 4096;
  const EdgeTiles tiles(graph_view(graph));
  const Index length = std::max(fewest_sources, ceil_div(graph.nodes(), tasks_per_thread * cpu.threads));
  parallel_for(cpu, ceil_div(graph.nodes(), length), [&](Index task, int /*worker*/) {
    const Range own = piece_of(graph.nodes(), length, task);
    for (Index index = 0; index < tiles.count(); ++index) {
      const EdgeTile tile = tiles[index];
      tiles.for_each_segment(index, [&](Index first_source, Range edges) {
        const auto source_of = [&](Index edge) { return first_source + source_in(graph.sources.data[edge]); };
        if (first_source >= own.end() || first_source + segment_nodes <= own.first) return;
        Index edge =
            edges.first + first_failing(edges.count, [&](Index i) { return source_of(edges.first + i) < own.first; });
        // The first test fails only if the tile is damaged.
        for (; edge < edges.end() && source_of(edge) >= own.first && source_of(edge) < own.end(); ++edge)
          visit(edge, source_of(edge), tiles.row_of(tile, sum_in(graph.sources.data[edge])));
      });
    }
  });
}

}  // namespace

void transpose_edges(Cpu cpu, const Graph::Storage& graph, const OutEdges& out) {
  Index* offsets = out.offsets.data;
  set_zero(cpu, offsets, graph.nodes() + 1);
  for_each_edge_by_source(cpu, graph, [=](Index /*edge*/, Index source, Index /*target*/) { ++offsets[source]; });
  inclusive_sum(cpu, offsets, graph.nodes() + 1);
  for_each_edge_by_source(cpu, graph, [&](Index edge, Index source, Index target) {
    const Index slot = --offsets[source];
    out.targets.data[slot] = static_cast<NodeId>(target);
    if (graph.weighted()) out.probabilities.data[slot] = graph.probabilities.data[edge];
  });
}

}  // namespace incerta::inline graph
