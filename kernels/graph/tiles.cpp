#include "kernels/graph/tiles.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "kernels/core/cpu/radix_sort.hpp"
#include "kernels/core/parallel.hpp"

namespace incerta::inline graph {
namespace {

// Where the edges of one of a tile's sums start when they stand row by row. `sum` may be one past the last.
Index first_edge_of(const Graph::Storage& graph, const EdgeTile& tile, Index sum) {
  if (!tile.of_chunks) return graph.offsets(tile.members.first + sum);
  if (sum == tile.sums()) return tile.edges.end();
  const Index chunk = tile.members.first + sum / 2;
  if (sum % 2 == 0) return chunk * chunk_edges;
  return std::min((chunk + 1) * chunk_edges, graph.offsets(graph.row_of_chunk(chunk) + 1));
}

// Calls `visit(segment, edges)` for each segment of a tile.
template <class Visit>
void for_each_segment(const Graph::Storage& graph, const EdgeTiles& tiles, Index index, const Visit& visit) {
  Index start = 0;
  for (Index segment = 0; segment < tiles.segments(); ++segment) {
    const Index end = graph.segment_ends(index * tiles.segments() + segment);
    visit(segment, Range{tiles[index].edges.first + start, end - start});
    start = end;
  }
}

// An edge's sort key. From the high bits down it holds the source, the sum, and the edge's place in the tile.
using Key = std::uint64_t;
constexpr int place_bits = 32 - sum_bits;
static_assert(tile_edges <= Index{1} << place_bits);

}  // namespace

void tile_edges_of(Cpu cpu, const Graph::Storage& graph, const GraphBuffers& buffers) {
  const EdgeTiles tiles(graph.offsets.data, graph.bands);
  // Each worker takes 16 bytes for each edge of a tile, and together they take at most 1 for each of a large graph.
  const Cpu team{cpu.scratch, workers_for(cpu, 2 + graph.edges() / (16 * tile_edges)), cpu.governors};
  const Index longest = std::min(tile_edges, graph.edges());
  Scratch::Frame frame(cpu.scratch);
  auto* room = frame.take<Key>(2 * longest * team.threads);

  parallel_for(team, tiles.count(), [&](Index index, int worker) {
    const EdgeTile tile = tiles[index];
    NodeId* words = buffers.sources.data + tile.edges.first;
    Key* keys = room + 2 * longest * worker;
    Key* spare = keys + longest;
    Key differing = 0;
    for (Index sum = 0, place = 0; sum < tile.sums(); ++sum) {
      for (const Index end = first_edge_of(graph, tile, sum + 1) - tile.edges.first; place < end; ++place) {
        keys[place] = static_cast<Key>(Index{words[place]} << 32 | sum << place_bits | place);
        differing |= static_cast<Key>(words[place] ^ words[0]);
      }
    }
    const auto bits = static_cast<int>(std::bit_width(differing));
    if (radix_sort(keys, spare, tile.edges.count, bits, [](Key key) { return key >> 32; }) != keys)
      std::swap(keys, spare);

    for (Index i = 0; i < tile.edges.count; ++i) words[i] = static_cast<NodeId>(keys[i] >> place_bits);
    for (Index segment = 0; segment < tiles.segments(); ++segment) {
      const auto is_within = [&](Index i) { return static_cast<Index>(keys[i] >> 32) < (segment + 1) * segment_nodes; };
      buffers.segment_ends(index * tiles.segments() + segment) =
          static_cast<std::int32_t>(first_failing(tile.edges.count, is_within));
    }
    if (buffers.probabilities.size() == 0) return;
    double* probabilities = buffers.probabilities.data + tile.edges.first;
    for (Index i = 0; i < tile.edges.count; ++i) spare[i] = bits_as<Key>(probabilities[keys[i] % (1 << place_bits)]);
    std::transform(spare, spare + tile.edges.count, probabilities, bits_as<double, Key>);
  });
}

void check_tiles(Cpu cpu, const Graph::Storage& graph, FaultSink faults) {
  const EdgeTiles tiles(graph.offsets.data, graph.bands);
  parallel_for(cpu, tiles.count(), [&](Index index, int /*worker*/) {
    const EdgeTile tile = tiles[index];
    const std::int32_t* ends = &graph.segment_ends(index * tiles.segments());
    if (ends[0] < 0 || !std::is_sorted(ends, ends + tiles.segments()) ||
        ends[tiles.segments() - 1] != tile.edges.count) {
      return faults.report(Fault::bad_node, tile.edges.first);
    }
    for_each_segment(graph, tiles, index, [&](Index segment, Range edges) {
      std::uint32_t last_word = 0;
      std::uint32_t last_sum = 0;
      for (Index edge = edges.first; edge < edges.end(); ++edge) {
        last_word = std::max(last_word, static_cast<std::uint32_t>(graph.sources.data[edge]));
        last_sum = std::max(last_sum, static_cast<std::uint32_t>(sum_in(graph.sources.data[edge])));
      }
      const Index last_source = segment * segment_nodes + source_in(static_cast<NodeId>(last_word));
      if (last_source >= graph.nodes() || last_sum >= tile.sums()) faults.report(Fault::bad_node, edges.first);
    });
  });
}

void untile_edges_of(Cpu cpu, const Graph::Storage& graph, NodeId* sources, double* probabilities, FaultSink faults) {
  const EdgeTiles tiles(graph.offsets.data, graph.bands);
  parallel_for(cpu, tiles.count(), [&](Index index, int /*worker*/) {
    const EdgeTile tile = tiles[index];
    Index next[tile_sums];
    for (Index sum = 0; sum < tile.sums(); ++sum) next[sum] = first_edge_of(graph, tile, sum);
    for_each_segment(graph, tiles, index, [&](Index segment, Range edges) {
      for (Index edge = edges.first; edge < edges.end(); ++edge) {
        const NodeId word = graph.sources.data[edge];
        const Index slot = next[sum_in(word)]++;
        if (slot >= first_edge_of(graph, tile, sum_in(word) + 1)) return faults.report(Fault::bad_node, edge);
        sources[slot] = static_cast<NodeId>(segment * segment_nodes + source_in(word));
        if (probabilities != nullptr) probabilities[slot] = graph.probabilities.data[edge];
      }
    });
  });
}

}  // namespace incerta::inline graph
