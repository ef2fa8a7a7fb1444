#pragma once

// Sorts the caller's edges into the rows of a graph.

#include "kernels/graph/graph.hpp"

namespace incerta::inline graph {

/// The share of a node with this out-degree or out-weight.
INCERTA_HOST_DEVICE inline double share_of(double out, bool weighted, Index node, const FaultSink& faults) {
  if (!(out < infinity)) faults.report(Fault::out_weight_overflow, node);
  if (out == 0) return 0;
  return weighted ? 1 : 1 / out;
}

struct EdgeList {
  Input<1> sources;
  Input<1> targets;
  Input<1> weights;
  bool undirected = false;
  /// Keeps the weights as they are and makes every share 1, so that a sweep is a plain matrix product.
  bool as_matrix = false;
  /// [nodes]: with `as_matrix`, the shares to use instead of 1.
  const double* shares = nullptr;
  /// With `as_matrix`, how many sources there may be past the last node.
  Index ghosts = 0;

  [[nodiscard]] INCERTA_HOST_DEVICE Index size() const { return sources.shape[0]; }
  [[nodiscard]] INCERTA_HOST_DEVICE Index source(Index edge) const { return load_integer(sources, edge); }
  [[nodiscard]] INCERTA_HOST_DEVICE Index target(Index edge) const { return load_integer(targets, edge); }

  /// Whether a node with this out-degree or out-weight dangles.
  [[nodiscard]] INCERTA_HOST_DEVICE bool dangles(double out, Index node) const {
    return as_matrix ? shares != nullptr && shares[node] == 0 : out == 0;
  }

  [[nodiscard]] INCERTA_HOST_DEVICE double share_of(double out, Index node, const FaultSink& faults) const {
    if (as_matrix) return shares != nullptr ? shares[node] : 1;
    return graph::share_of(out, weights.given(), node, faults);
  }

  [[nodiscard]] INCERTA_HOST_DEVICE double probability_of(Index edge, const double* out_weights, Index source) const {
    const double weight = load_real(weights, edge);
    return as_matrix || weight == 0 ? weight : weight / out_weights[source];
  }
};

struct EdgeStats {
  Index nodes;
  Index self_loops;

  INCERTA_HOST_DEVICE friend EdgeStats operator+(EdgeStats a, EdgeStats b) {
    return {larger(a.nodes, b.nodes), a.self_loops + b.self_loops};
  }
};

/// Per edge: checks it, and notes the nodes that it needs.
struct CheckEdge {
  EdgeList edges;
  Index node_limit;
  FaultSink faults;

  INCERTA_HOST_DEVICE EdgeStats operator()(Index edge) const {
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

/// Per offset of the caller's compressed rows: checks that they rise from 0 to `entries`.
struct CheckOffset {
  Input<1> offsets;
  Index entries;
  FaultSink faults;

  INCERTA_HOST_DEVICE void operator()(Index row) const {
    const Index offset = load_integer(offsets, row);
    const bool last = row + 1 == offsets.shape[0];
    if ((row == 0 && offset != 0) || (last ? offset != entries : offset > load_integer(offsets, row + 1))) {
      faults.report(Fault::bad_offsets, row);
    }
  }
};

/// Per run of entries of compressed rows: writes each entry's row. Runs, unlike rows, all cost the same.
struct FindRows {
  static constexpr Index run = 32;
  Input<1> offsets;
  Index entries;
  NodeId* rows;

  INCERTA_HOST_DEVICE void operator()(Index index) const {
    const Range range = piece_of(entries, run, index);
    Index row = 0;
    for (Index entry = range.first; entry < range.end(); ++row) {
      // Within a run, the next entry is in the next row unless that is empty.
      const auto ends_before = [&](Index r) { return load_integer(offsets, r + 1) <= entry; };
      if (ends_before(row)) row = first_failing(offsets.shape[0] - 1, ends_before);
      const Index end = smaller(range.end(), load_integer(offsets, row + 1));
      for (; entry < end; ++entry) rows[entry] = static_cast<NodeId>(row);
    }
  }
};

/// Fills `graph`, row by row, from edges that passed `CheckEdge`.
void arrange_edges(Cpu cpu, const EdgeList& edges, const GraphBuffers& graph, FaultSink faults);
void arrange_edges(Cuda cuda, const EdgeList& edges, const GraphBuffers& graph, FaultSink faults);

}  // namespace incerta::inline graph
