#pragma once

// A graph is stored as the in-edges of each node, one row to a node. Rows are grouped into bands by length, so that
// the nodes that are read most often share cache lines. Within a band they are sorted by length only inside windows of
// neighbouring ids, so that neighbouring rows cost the same and a crawl keeps its locality.
// Dangling rows come last, in bands of their own: nothing depends on them, so only a last sweep visits them.
// On a GPU the edges stand row by row. The CPU reorders them as tiles.hpp says.

#include <cstdint>
#include <memory>

#include "incerta/array.hpp"
#include "incerta/graph.hpp"
#include "kernels/core/backend.hpp"
#include "kernels/core/element.hpp"
#include "kernels/core/fault.hpp"

namespace incerta::inline graph {

/// Ids stay below 2^31, so that they serve as the signed indices of a gather.
using NodeId = std::int32_t;
inline constexpr Index most_nodes = INT32_MAX;

/// Rows longer than this are summed in chunks of this many edges, so that a hub is shared among threads.
/// The chunks ignore row boundaries, and so each touches at most two rows.
inline constexpr Index chunk_edges = 1024;

/// Rows of up to `chunk_edges` fall into bands, each for a team of half as many GPU threads as the one before. The core
/// rows have `core_bands` of them, and the dangling rows as many again.
inline constexpr int core_bands = 6;
inline constexpr int band_count = 2 * core_bands;
INCERTA_HOST_DEVICE constexpr int band_lanes(int band) { return 32 >> (band < core_bands ? band : band - core_bands); }
INCERTA_HOST_DEVICE constexpr Index band_longest_row(int band) {
  return band_lanes(band) == band_lanes(0) ? chunk_edges : 8 * band_lanes(band);
}
/// The band of a row of this length, or -1 for a long row, which counts as core even if it dangles.
INCERTA_HOST_DEVICE constexpr int band_of(Index length, bool dangles) {
  int band = -1;
  for (int next = 0; next < core_bands; ++next) band += length <= band_longest_row(next) ? 1 : 0;
  return band >= 0 && dangles ? band + core_bands : band;
}

/// A band's rows are sorted by length within each run of this many ids.
inline constexpr Index window_nodes = 8192;

struct Bands {
  /// Band b is the rows from first_row[b] to first_row[b + 1]. The long rows come before them all.
  Index first_row[band_count + 1];
  Index long_edges;
  /// Sources past the last row, which other ranks own.
  Index ghosts = 0;

  [[nodiscard]] INCERTA_HOST_DEVICE Index long_rows() const { return first_row[0]; }
  [[nodiscard]] INCERTA_HOST_DEVICE Index core_rows() const { return first_row[core_bands]; }
  [[nodiscard]] INCERTA_HOST_DEVICE Index rows() const { return first_row[band_count]; }
  [[nodiscard]] INCERTA_HOST_DEVICE Index chunks() const { return ceil_div(long_edges, chunk_edges); }
};

struct GraphPartition;
struct GraphCache;

}  // namespace incerta::inline graph

namespace incerta {

struct Graph::Storage : GraphArrays {
  std::shared_ptr<const void> owner;
  Bands bands{};
  Array<NodeId> row_of_chunk;  ///< [chunks]: the row of each chunk's first edge.
  /// Null unless ranks share the graph.
  std::shared_ptr<const GraphPartition> partition{};
  std::shared_ptr<const GraphCache> cache{};

  [[nodiscard]] Index nodes() const { return shares.size(); }
  [[nodiscard]] Index edges() const { return sources.size(); }
  [[nodiscard]] bool weighted() const { return probabilities.size() > 0; }
};

}  // namespace incerta

namespace incerta::inline graph {

/// A graph as kernels see it.
struct GraphView {
  const Index* offsets;
  const NodeId* sources;
  const double* probabilities;
  const double* shares;
  const NodeId* row_of_chunk;
  const std::int32_t* segment_ends;
  Bands bands;
};

inline GraphView graph_view(const Graph::Storage& graph) {
  return {.offsets = graph.offsets.data,
          .sources = graph.sources.data,
          .probabilities = graph.probabilities.data,
          .shares = graph.shares.data,
          .row_of_chunk = graph.row_of_chunk.data,
          .segment_ends = graph.segment_ends.data,
          .bands = graph.bands};
}

/// The memory behind a `GraphArrays`.
struct GraphBuffers {
  Array<Index> offsets;
  Array<NodeId> sources;
  Array<double> probabilities;
  Array<double> shares;
  Array<NodeId> node_of_row;
  Array<std::int32_t> segment_ends{};
};

struct CoreRows {
  Index count;

  INCERTA_HOST_DEVICE friend CoreRows operator+(CoreRows a, CoreRows b) { return {larger(a.count, b.count)}; }
};

/// Per row, of arrays that may be damaged: the core reaches at least to the last row that is long or does not dangle.
struct CountCoreRows {
  const Index* offsets;
  const double* shares;

  INCERTA_HOST_DEVICE CoreRows operator()(Index row) const {
    const auto length = static_cast<std::uint64_t>(offsets[row + 1]) - static_cast<std::uint64_t>(offsets[row]);
    return {shares[row] != 0 || length > chunk_edges ? row + 1 : 0};
  }
};

/// Per band boundary: finds its row.
struct FindBand {
  const Index* offsets;
  Index nodes;
  Index core_rows;
  Index ghosts;
  Bands* bands;

  INCERTA_HOST_DEVICE void operator()(Index band) const {
    const auto is_earlier = [&](Index row) {
      return band_of(offsets[row + 1] - offsets[row], row >= core_rows) < band;
    };
    const Index row = first_failing(nodes, is_earlier);
    bands->first_row[band] = row;
    if (band != 0) return;
    bands->long_edges = offsets[row];
    bands->ghosts = ghosts;
  }
};

/// Per chunk: finds the row of its first edge.
struct FindChunkRow {
  const Index* offsets;
  Index long_rows;
  NodeId* row_of_chunk;

  INCERTA_HOST_DEVICE void operator()(Index chunk) const {
    const auto ends_before = [&](Index row) { return offsets[row + 1] <= chunk * chunk_edges; };
    row_of_chunk[chunk] = static_cast<NodeId>(first_failing(long_rows, ends_before));
  }
};

/// Per row of arrays from outside: checks all that a sweep's addresses depend on, but for the sources.
struct CheckRow {
  GraphArrays graph;
  Index core_rows;
  FaultSink faults;

  INCERTA_HOST_DEVICE void operator()(Index row) const {
    const Index nodes = graph.shares.size();
    const Index* at = graph.offsets.data + row;
    const NodeId node = graph.node_of_row.data[row];
    const bool rises = 0 <= at[0] && at[0] <= at[1] && (row + 1 < nodes || at[1] == graph.sources.size());
    const auto band = [&](Index step) { return band_of(at[step + 1] - at[step], row + step >= core_rows); };
    const bool follows = rises && (row == 0 ? at[0] == 0 : at[-1] >= 0 && band(-1) <= band(0));
    const double share = graph.shares.data[row];
    if (!follows || node < 0 || node >= nodes || !(share >= 0 && share <= 1)) faults.report(Fault::bad_graph_row, row);
  }
};

/// Per edge of arrays from outside that are not in tiles: checks its source.
struct CheckSource {
  GraphArrays graph;
  FaultSink faults;

  INCERTA_HOST_DEVICE void operator()(Index edge) const {
    if (graph.sources.data[edge] < 0 || graph.sources.data[edge] >= graph.shares.size()) {
      faults.report(Fault::bad_node, edge);
    }
  }
};

/// Per edge of a weighted graph from outside: checks its probability.
struct CheckProbability {
  const double* probabilities;
  FaultSink faults;

  INCERTA_HOST_DEVICE void operator()(Index edge) const {
    if (!(probabilities[edge] >= 0 && probabilities[edge] < infinity)) faults.report(Fault::bad_edge_weight, edge);
  }
};

}  // namespace incerta::inline graph
