#pragma once

// The CPU's order of a graph's edges. Gathering row by row misses the caches and the TLB on most of a large graph, so
// the edges of a tile, which is a run of rows or of chunks, are sorted by source. A sweep then reads the outflows in
// one direction, and adds them to the tile's sums, which stay in cache. A tile keeps the slots that its rows had.
//
// An edge's word holds the number of its sum below the low bits of its source. The high bits are the number of its
// segment of the tile. `segment_ends` starts with minus the layout, and then says, as [tiles, segments], where in the
// tile each segment ends. Layout 1 lacks that first entry, and all its rows count as core.

#include <cstdint>

#include "kernels/graph/graph.hpp"

namespace incerta::inline graph {

inline constexpr int sum_bits = 11;
inline constexpr Index tile_sums = Index{1} << sum_bits;
inline constexpr Index segment_nodes = Index{1} << (32 - sum_bits);
inline constexpr Index tile_edges = Index{1} << 19;

inline Index sum_in(NodeId word) { return static_cast<std::uint32_t>(word) % tile_sums; }
inline Index source_in(NodeId word) { return static_cast<std::uint32_t>(word) >> sum_bits; }

inline bool has_layout_1_tiles(const GraphArrays& arrays) {
  return arrays.segment_ends.size() > 0 && arrays.segment_ends(0) >= 0;
}

struct EdgeTile {
  /// A tile of chunks has the two sums of each, as `ChunkSums`. A tile of rows has one for each.
  bool of_chunks;
  Range members;
  Range edges;

  [[nodiscard]] Index sums() const { return of_chunks ? 2 * members.count : members.count; }
};

/// The tiles of chunks come first, and then each band's.
class EdgeTiles {
 public:
  /// Without `segment_ends`, these are the tiles that the graph will have.
  explicit EdgeTiles(const GraphView& graph) : graph_(graph) {
    first_tile_[0] = ceil_div(graph.bands.long_edges, tile_edges);
    for (int band = 0; band < band_count; ++band) {
      first_tile_[band + 1] = first_tile_[band] + ceil_div(rows_in(band), tile_rows(band));
    }
  }

  [[nodiscard]] Index count() const { return first_tile_[band_count]; }
  [[nodiscard]] Index core_count() const { return first_tile_[core_bands]; }
  [[nodiscard]] Index segments() const { return ceil_div(graph_.bands.rows() + graph_.bands.ghosts, segment_nodes); }

  EdgeTile operator[](Index index) const {
    if (index < first_tile_[0]) {
      return {true, piece_of(graph_.bands.chunks(), tile_edges / chunk_edges, index),
              piece_of(graph_.bands.long_edges, tile_edges, index)};
    }
    int band = 0;
    while (index >= first_tile_[band + 1]) ++band;
    Range rows = piece_of(rows_in(band), tile_rows(band), index - first_tile_[band]);
    rows.first += graph_.bands.first_row[band];
    return {false, rows, {graph_.offsets[rows.first], graph_.offsets[rows.end()] - graph_.offsets[rows.first]}};
  }

  [[nodiscard]] Index row_of(const EdgeTile& tile, Index sum) const {
    if (!tile.of_chunks) return tile.members.first + sum;
    // Damaged words may name the sum after the last row's.
    return smaller(graph_.row_of_chunk[tile.members.first + sum / 2] + sum % 2, graph_.bands.long_rows() - 1);
  }
  /// Where the edges of one of a tile's sums start when they stand row by row. `sum` may be one past the last.
  [[nodiscard]] Index first_edge_of(const EdgeTile& tile, Index sum) const;

  [[nodiscard]] const std::int32_t* segment_ends(Index index) const {
    return graph_.segment_ends + (graph_.segment_ends[0] < 0 ? 1 : 0) + index * segments();
  }

  /// Calls `visit(first_source, edges)` for each segment of a tile.
  template <class Visit>
  void for_each_segment(Index index, const Visit& visit) const {
    const Index first_edge = (*this)[index].edges.first;
    const std::int32_t* ends = segment_ends(index);
    for (Index segment = 0, start = 0; segment < segments(); ++segment) {
      visit(segment * segment_nodes, Range{first_edge + start, ends[segment] - start});
      start = ends[segment];
    }
  }

  /// Calls `visit(edge, source, sum)` for each edge of a tile whose slot is a multiple of `stride`.
  template <class Visit>
  void for_each_edge(Index index, const Visit& visit, Index stride = 1) const {
    const NodeId* words = graph_.sources;
    for_each_segment(index, [&](Index first_source, Range edges) {
      for (Index edge = round_up(edges.first, stride); edge < edges.end(); edge += stride)
        visit(edge, first_source + source_in(words[edge]), sum_in(words[edge]));
    });
  }

 private:
  static Index tile_rows(int band) { return smaller(tile_sums, tile_edges / band_longest_row(band)); }
  [[nodiscard]] Index rows_in(int band) const {
    return graph_.bands.first_row[band + 1] - graph_.bands.first_row[band];
  }

  GraphView graph_;
  Index first_tile_[band_count + 1];
};

/// The edges of a run of tiles, from its first on.
struct TileRun {
  Range tiles;
  NodeId* sources;
  /// Null if the graph has no weights.
  double* probabilities;
};

/// Reorders a run's edges, which stand row by row, and writes their part of `segment_ends`.
void tile_edges_of(Cpu cpu, const EdgeTiles& tiles, const TileRun& run, std::int32_t* segment_ends);
/// The scratch that `tile_edges_of` takes for each thread.
double bytes_to_tile(Index edges, bool weighted);

/// Checks the words and segments of a tiled graph from outside, whose rows passed `CheckRow`.
void check_tiles(Cpu cpu, const Graph::Storage& graph, FaultSink faults);

struct EdgesByRow {
  Array<NodeId> sources;
  Array<double> probabilities;
};

/// Writes a tiled graph's edges row by row.
void untile_edges_of(Cpu cpu, const Graph::Storage& graph, const EdgesByRow& edges, FaultSink faults);

}  // namespace incerta::inline graph
