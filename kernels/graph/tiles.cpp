#include "kernels/graph/tiles.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "kernels/core/cpu/radix_sort.hpp"
#include "kernels/core/parallel.hpp"

namespace incerta::inline graph {
namespace {

struct PlainEdge {
  std::uint32_t source;
  std::uint32_t sum;
};

struct WeightedEdge : PlainEdge {
  double probability;
};

// Sorts a tile's edges by source. `sources` and `probabilities` start at its first, and `room` holds twice as many.
template <class Edge>
void sort_tile(const EdgeTiles& tiles, const EdgeTile& tile, NodeId* sources, double* probabilities, Edge* room,
               std::int32_t* segment_ends) {
  constexpr bool weighted = std::is_same_v<Edge, WeightedEdge>;
  std::uint32_t differing = 0;
  for (Index sum = 0, place = 0; sum < tile.sums(); ++sum) {
    for (const Index end = tiles.first_edge_of(tile, sum + 1) - tile.edges.first; place < end; ++place) {
      room[place].source = static_cast<std::uint32_t>(sources[place]);
      room[place].sum = static_cast<std::uint32_t>(sum);
      if constexpr (weighted) room[place].probability = probabilities[place];
      differing |= static_cast<std::uint32_t>(sources[place] ^ sources[0]);
    }
  }
  const Edge* sorted = radix_sort(room, room + tile.edges.count, tile.edges.count,
                                  static_cast<int>(std::bit_width(differing)), [](Edge edge) { return edge.source; });
  for (Index i = 0; i < tile.edges.count; ++i) {
    sources[i] = static_cast<NodeId>(sorted[i].source << sum_bits | sorted[i].sum);
    if constexpr (weighted) probabilities[i] = sorted[i].probability;
  }
  for (Index segment = 0; segment < tiles.segments(); ++segment) {
    const auto is_within = [&](Index i) { return sorted[i].source < (segment + 1) * segment_nodes; };
    segment_ends[segment] = static_cast<std::int32_t>(first_failing(tile.edges.count, is_within));
  }
}

template <class Edge>
void sort_tiles(Cpu cpu, const EdgeTiles& tiles, const TileRun& run, std::int32_t* segment_ends) {
  const Index first_edge = tiles[run.tiles.first].edges.first;
  const Index edges = tiles[run.tiles.end() - 1].edges.end() - first_edge;
  // Together the workers take at most an eighth of an `Edge` for each edge of a long run.
  const Cpu team{cpu.scratch, workers_for(cpu, 2 + edges / (16 * tile_edges)), cpu.governors};
  const Index room_each = 2 * std::min(tile_edges, edges);
  Scratch::Frame frame(cpu.scratch);
  auto* room = frame.take<Edge>(room_each * team.threads);
  parallel_for(team, run.tiles.count, [&](Index task, int worker) {
    const Index index = run.tiles.first + task;
    const Index skipped = tiles[index].edges.first - first_edge;
    sort_tile(tiles, tiles[index], run.sources + skipped,
              run.probabilities != nullptr ? run.probabilities + skipped : nullptr, room + room_each * worker,
              segment_ends + 1 + index * tiles.segments());
  });
}

}  // namespace

Index EdgeTiles::first_edge_of(const EdgeTile& tile, Index sum) const {
  if (!tile.of_chunks) return graph_.offsets[tile.members.first + sum];
  if (sum == tile.sums()) return tile.edges.end();
  const Index chunk = tile.members.first + sum / 2;
  if (sum % 2 == 0) return chunk * chunk_edges;
  return std::min((chunk + 1) * chunk_edges, graph_.offsets[graph_.row_of_chunk[chunk] + 1]);
}

void tile_edges_of(Cpu cpu, const EdgeTiles& tiles, const TileRun& run, std::int32_t* segment_ends) {
  segment_ends[0] = -GraphArrays::layout;
  if (run.probabilities != nullptr) return sort_tiles<WeightedEdge>(cpu, tiles, run, segment_ends);
  sort_tiles<PlainEdge>(cpu, tiles, run, segment_ends);
}

double bytes_to_tile(Index edges, bool weighted) {
  const Index each = weighted ? sizeof(WeightedEdge) : sizeof(PlainEdge);
  return static_cast<double>(2 * each * std::min(edges, tile_edges));
}

void check_tiles(Cpu cpu, const Graph::Storage& graph, FaultSink faults) {
  const EdgeTiles tiles(graph_view(graph));
  parallel_for(cpu, tiles.count(), [&](Index index, int /*worker*/) {
    const EdgeTile tile = tiles[index];
    const std::int32_t* ends = tiles.segment_ends(index);
    if (ends[0] < 0 || !std::is_sorted(ends, ends + tiles.segments()) ||
        ends[tiles.segments() - 1] != tile.edges.count) {
      return faults.report(Fault::bad_node, tile.edges.first);
    }
    tiles.for_each_segment(index, [&](Index first_source, Range edges) {
      std::uint32_t last_word = 0;
      std::uint32_t last_sum = 0;
      for (Index edge = edges.first; edge < edges.end(); ++edge) {
        last_word = std::max(last_word, static_cast<std::uint32_t>(graph.sources.data[edge]));
        last_sum = std::max(last_sum, static_cast<std::uint32_t>(sum_in(graph.sources.data[edge])));
      }
      const Index last_source = first_source + source_in(static_cast<NodeId>(last_word));
      if (last_source >= graph.nodes() || last_sum >= tile.sums()) faults.report(Fault::bad_node, edges.first);
    });
  });
}

void untile_edges_of(Cpu cpu, const Graph::Storage& graph, const EdgesByRow& edges, FaultSink faults) {
  const EdgeTiles tiles(graph_view(graph));
  parallel_for(cpu, tiles.count(), [&](Index index, int /*worker*/) {
    const EdgeTile tile = tiles[index];
    struct Slots {
      Index next;
      Index end;
    };
    std::vector<Slots> slots(tile.sums());
    for (Index sum = 0; sum < tile.sums(); ++sum)
      slots[sum] = {tiles.first_edge_of(tile, sum), tiles.first_edge_of(tile, sum + 1)};
    tiles.for_each_edge(index, [&](Index edge, Index source, Index sum) {
      if (slots[sum].next == slots[sum].end) return faults.report(Fault::bad_node, edge);
      const Index slot = slots[sum].next++;
      edges.sources.data[slot] = static_cast<NodeId>(source);
      if (graph.weighted()) edges.probabilities.data[slot] = graph.probabilities.data[edge];
    });
  });
}

}  // namespace incerta::inline graph
