#pragma once

// A graph is stored as the in-edges of each node, one row to a node. Rows are grouped into bands by length, so that
// the nodes that are read most often share cache lines. Within a band they are sorted by length only inside windows of
// neighbouring ids, so that neighbouring rows cost the same and a crawl keeps its locality.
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

/// Rows of up to `chunk_edges` fall into bands, each for a team of half as many GPU threads as the one before.
inline constexpr int band_count = 6;
INCERTA_HOST_DEVICE constexpr int band_lanes(int band) { return 32 >> band; }
INCERTA_HOST_DEVICE constexpr Index band_longest_row(int band) {
  return band == 0 ? chunk_edges : 8 * band_lanes(band);
}
/// The band of a row of this length, or -1 for a long row.
INCERTA_HOST_DEVICE constexpr int band_of(Index length) {
  int band = -1;
  for (int next = 0; next < band_count; ++next) band += length <= band_longest_row(next) ? 1 : 0;
  return band;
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
  [[nodiscard]] INCERTA_HOST_DEVICE Index chunks() const { return ceil_div(long_edges, chunk_edges); }
};

struct GraphPartition;

}  // namespace incerta::inline graph

namespace incerta {

struct Graph::Storage : GraphArrays {
  std::shared_ptr<const void> owner;
  Bands bands{};
  Array<NodeId> row_of_chunk;  ///< [chunks]: the row of each chunk's first edge.
  /// Null unless ranks share the graph.
  std::shared_ptr<const GraphPartition> partition{};

  [[nodiscard]] Index nodes() const { return shares.size(); }
  [[nodiscard]] Index edges() const { return sources.size(); }
};

}  // namespace incerta

namespace incerta::inline graph {

/// The memory behind a `GraphArrays`.
struct GraphBuffers {
  Array<Index> offsets;
  Array<NodeId> sources;
  Array<double> probabilities;
  Array<double> shares;
  Array<NodeId> node_of_row;
  Array<std::int32_t> segment_ends{};
};

/// Per band boundary: finds its row.
struct FindBand {
  const Index* offsets;
  Index nodes;
  Index ghosts;
  Bands* bands;

  INCERTA_HOST_DEVICE void operator()(Index band) const {
    const Index row = first_failing(nodes, [&](Index r) { return band_of(offsets[r + 1] - offsets[r]) < band; });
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
  FaultSink faults;

  INCERTA_HOST_DEVICE void operator()(Index row) const {
    const Index nodes = graph.shares.size();
    const Index* at = graph.offsets.data + row;
    const NodeId node = graph.node_of_row.data[row];
    const bool rises = 0 <= at[0] && at[0] <= at[1] && (row + 1 < nodes || at[1] == graph.sources.size());
    const bool follows =
        rises && (row == 0 ? at[0] == 0 : at[-1] >= 0 && band_of(at[0] - at[-1]) <= band_of(at[1] - at[0]));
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
