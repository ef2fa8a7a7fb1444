#pragma once

// The CPU's order of a graph's edges. Gathering row by row misses the caches and the TLB on most of a large graph, so
// the edges of a tile, which is a run of rows or of chunks, are sorted by source. A sweep then reads the outflows in
// one direction, and adds them to the tile's sums in the first-level cache. A tile keeps the slots that its rows had.
//
// An edge's word holds the number of its sum below the low bits of its source. The high bits are the number of its
// segment of the tile, and `segment_ends` [tiles, segments] says where in the tile each segment ends.

#include <cstdint>

#include "kernels/graph/graph.hpp"

namespace incerta::inline graph {

inline constexpr int sum_bits = 11;
inline constexpr Index tile_sums = Index{1} << sum_bits;
inline constexpr Index segment_nodes = Index{1} << (32 - sum_bits);
inline constexpr Index tile_edges = Index{1} << 19;

inline Index sum_in(NodeId word) { return static_cast<std::uint32_t>(word) % tile_sums; }
inline Index source_in(NodeId word) { return static_cast<std::uint32_t>(word) >> sum_bits; }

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
  EdgeTiles(const Index* offsets, const Bands& bands) : offsets_(offsets), bands_(bands) {
    first_tile_[0] = ceil_div(bands.long_edges, tile_edges);
    for (int band = 0; band < band_count; ++band) {
      first_tile_[band + 1] = first_tile_[band] + ceil_div(rows_in(band), tile_rows(band));
    }
  }

  [[nodiscard]] Index count() const { return first_tile_[band_count]; }
  [[nodiscard]] Index segments() const { return ceil_div(bands_.first_row[band_count] + bands_.ghosts, segment_nodes); }

  EdgeTile operator[](Index index) const {
    if (index < first_tile_[0]) {
      return {true, piece_of(bands_.chunks(), tile_edges / chunk_edges, index),
              piece_of(bands_.long_edges, tile_edges, index)};
    }
    int band = 0;
    while (index >= first_tile_[band + 1]) ++band;
    Range rows = piece_of(rows_in(band), tile_rows(band), index - first_tile_[band]);
    rows.first += bands_.first_row[band];
    return {false, rows, {offsets_[rows.first], offsets_[rows.end()] - offsets_[rows.first]}};
  }

 private:
  static Index tile_rows(int band) { return smaller(tile_sums, tile_edges / band_longest_row(band)); }
  [[nodiscard]] Index rows_in(int band) const { return bands_.first_row[band + 1] - bands_.first_row[band]; }

  const Index* offsets_;
  Bands bands_;
  Index first_tile_[band_count + 1];
};

/// Reorders `buffers`, which `graph` views row by row, and fills their `segment_ends`.
void tile_edges_of(Cpu cpu, const Graph::Storage& graph, const GraphBuffers& buffers);

/// Checks the words and segments of a tiled graph from outside, whose rows passed `CheckRow`.
void check_tiles(Cpu cpu, const Graph::Storage& graph, FaultSink faults);

/// Writes a tiled graph's edges row by row.
void untile_edges_of(Cpu cpu, const Graph::Storage& graph, NodeId* sources, double* probabilities, FaultSink faults);

}  // namespace incerta::inline graph
