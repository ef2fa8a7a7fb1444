#pragma once

// A graph is stored as the in-edges of each node, in rows sorted by falling in-degree. Neighbouring rows then cost the
// same, and the nodes that are read most often share cache lines.

#include <cstdint>

#include "incerta/array.hpp"
#include "incerta/markov.hpp"
#include "kernels/core/backend.hpp"
#include "kernels/core/element.hpp"
#include "kernels/core/fault.hpp"

namespace incerta {

/// Ids stay below 2^31, so that they serve as the signed indices of a gather.
using NodeId = std::int32_t;
inline constexpr Index most_nodes = INT32_MAX;

/// Rows longer than this are summed in chunks of this many edges, so that a hub is shared among threads.
/// The chunks ignore row boundaries, and so each touches at most two rows.
inline constexpr Index chunk_edges = 1024;

/// The other rows fall into bands, each for a team of half as many GPU threads as the one before.
inline constexpr int band_count = 6;
INCERTA_HOST_DEVICE constexpr int band_lanes(int band) { return 32 >> band; }
INCERTA_HOST_DEVICE constexpr Index band_longest_row(int band) {
  return band == 0 ? chunk_edges : 8 * band_lanes(band);
}

struct Bands {
  /// Band b is the rows from first_row[b] to first_row[b + 1]. The long rows come before them all.
  Index first_row[band_count + 1];
  Index long_edges;

  [[nodiscard]] INCERTA_HOST_DEVICE Index long_rows() const { return first_row[0]; }
  [[nodiscard]] INCERTA_HOST_DEVICE Index chunks() const { return ceil_div(long_edges, chunk_edges); }
};

struct Graph::Storage {
  Index nodes = 0;
  Index edges = 0;
  Array<Index> offsets;         ///< [nodes + 1]: where each row's edges start.
  Array<NodeId> sources;        ///< [edges]: the row that each edge comes from.
  Array<double> probabilities;  ///< [edges]: each edge's share of its source's out-weight. Empty without weights.
  /// [nodes]: what a row's rank is multiplied by on its way out: 1 / out-degree, or 1 with weights; 0 if dangling.
  Array<double> shares;
  Array<NodeId> node_of_row;   ///< [nodes]
  Array<NodeId> row_of_chunk;  ///< [chunks]: the row of each chunk's first edge.
  Bands bands{};
};

struct EdgeList {
  Input<1> sources;
  Input<1> targets;
  Input<1> weights;
  bool undirected;

  [[nodiscard]] INCERTA_HOST_DEVICE Index size() const { return sources.shape[0]; }
  [[nodiscard]] INCERTA_HOST_DEVICE Index source(Index edge) const { return load_integer(sources, edge); }
  [[nodiscard]] INCERTA_HOST_DEVICE Index target(Index edge) const { return load_integer(targets, edge); }
};

struct EdgeSurvey {
  Index nodes;
  Index self_loops;

  INCERTA_HOST_DEVICE friend EdgeSurvey operator+(EdgeSurvey a, EdgeSurvey b) {
    return {larger(a.nodes, b.nodes), a.self_loops + b.self_loops};
  }
};

/// Per edge: checks it, and notes the nodes that it needs.
struct SurveyEdge {
  EdgeList edges;
  Index node_limit;
  FaultSink faults;

  INCERTA_HOST_DEVICE EdgeSurvey operator()(Index edge) const {
    const Index source = edges.source(edge);
    const Index target = edges.target(edge);
    if (smaller(source, target) < 0 || larger(source, target) >= node_limit) {
      faults.report(Fault::bad_node, edge);
      return {};
    }
    if (edges.weights.given()) {
      const double weight = load_real(edges.weights, edge);
      if (!(weight >= 0 && weight < infinity)) faults.report(Fault::bad_edge_weight, edge);
    }
    return {larger(source, target) + 1, source == target ? 1 : 0};
  }
};

/// The share of a node with this out-degree or out-weight.
INCERTA_HOST_DEVICE inline double share_of(double out, bool weighted, Index node, const FaultSink& faults) {
  if (!(out < infinity)) faults.report(Fault::out_weight_overflow, node);
  if (out == 0) return 0;
  return weighted ? 1 : 1 / out;
}

INCERTA_HOST_DEVICE inline double probability_of(double weight, double out) { return weight == 0 ? 0 : weight / out; }

/// Fills the offsets, sources, probabilities, shares and node_of_row of `graph`, from edges that passed the survey.
void arrange_edges(Cpu cpu, const EdgeList& edges, const Graph::Storage& graph, FaultSink faults);
void arrange_edges(Cuda cuda, const EdgeList& edges, const Graph::Storage& graph, FaultSink faults);

/// Per band boundary.
struct FindBand {
  const Index* offsets;
  Index nodes;
  Bands* bands;

  INCERTA_HOST_DEVICE void operator()(Index band) const {
    const Index longest = band == band_count ? -1 : band_longest_row(static_cast<int>(band));
    const Index row = first_failing(nodes, [&](Index r) { return offsets[r + 1] - offsets[r] > longest; });
    bands->first_row[band] = row;
    if (band == 0) bands->long_edges = offsets[row];
  }
};

/// Per chunk.
struct FindChunkRow {
  const Index* offsets;
  Index long_rows;
  NodeId* row_of_chunk;

  INCERTA_HOST_DEVICE void operator()(Index chunk) const {
    const auto ends_before = [&](Index row) { return offsets[row + 1] <= chunk * chunk_edges; };
    row_of_chunk[chunk] = static_cast<NodeId>(first_failing(long_rows, ends_before));
  }
};

}  // namespace incerta
