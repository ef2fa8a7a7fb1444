#pragma once

// One step of power iteration. Each row pulls its sources' outflows (rank times share), which are stored as `Real`;
// sums and ranks are double. With float it moves 4 bytes an edge and 36 a node, and gathers 4 more an edge.

#include <cmath>

#include "kernels/markov/graph.hpp"

namespace incerta {

struct SweepTotals {
  /// The L1 distance from the ranks before.
  double change;
  /// The mass on dangling nodes.
  double dangling;

  INCERTA_HOST_DEVICE friend SweepTotals operator+(SweepTotals a, SweepTotals b) {
    return {a.change + b.change, a.dangling + b.dangling};
  }
};

/// Where jumps land, by row.
struct Teleport {
  /// Null if jumps land anywhere alike.
  const double* weights;
  /// One over the weights' sum, or over the number of nodes.
  double scale;

  INCERTA_HOST_DEVICE double operator()(Index row) const { return weights != nullptr ? weights[row] * scale : scale; }
};

/// Sets a row's rank and outflow, and says what that adds to the totals.
template <class Real>
INCERTA_HOST_DEVICE SweepTotals set_rank(double rank, double before, double share, double& to_rank, Real& to_outflow) {
  to_rank = rank;
  to_outflow = static_cast<Real>(rank * share);
  return {std::fabs(rank - before), share == 0 ? rank : 0};
}

/// The sums of one chunk's edges: those of its first row, and those of the next.
struct ChunkSums {
  double first;
  double next;

  INCERTA_HOST_DEVICE friend ChunkSums operator+(ChunkSums a, ChunkSums b) {
    return {a.first + b.first, a.next + b.next};
  }
};

template <class Real>
struct Sweep {
  const Index* offsets;
  const NodeId* sources;
  const double* probabilities;
  const double* shares;
  const NodeId* row_of_chunk;
  Bands bands;

  double damping;
  Teleport teleport;
  const Real* outflows;
  Real* next_outflows;
  const double* ranks;
  /// May be `ranks` itself, since other rows read only the outflows.
  double* next_ranks;
  /// Those of the step before; replaced at the end of this one.
  SweepTotals* totals;

  [[nodiscard]] INCERTA_HOST_DEVICE Index nodes() const { return bands.first_row[band_count]; }
  [[nodiscard]] INCERTA_HOST_DEVICE double jumping_mass() const { return 1 - damping + damping * totals->dangling; }

  [[nodiscard]] INCERTA_HOST_DEVICE SweepTotals update(Index row, double inflow, double jumping) const {
    return set_rank(damping * inflow + jumping * teleport(row), ranks[row], shares[row], next_ranks[row],
                    next_outflows[row]);
  }

  /// Adds every `step`th of a long row's chunks, from its `skip`th on.
  [[nodiscard]] INCERTA_HOST_DEVICE double long_row_inflow(const ChunkSums* chunks, Index row, Index skip,
                                                           Index step) const {
    CompensatedSum inflow;
    for (Index chunk = offsets[row] / chunk_edges + skip; chunk * chunk_edges < offsets[row + 1]; chunk += step) {
      inflow.add(chunk * chunk_edges < offsets[row] ? chunks[chunk].next : chunks[chunk].first);
    }
    return inflow.value;
  }
};

void sweep(Cpu cpu, const Sweep<float>& step);
void sweep(Cpu cpu, const Sweep<double>& step);
void sweep(Cuda cuda, const Sweep<float>& step);
void sweep(Cuda cuda, const Sweep<double>& step);

/// No term of a sweep passes through more roundings in double than this, on either back end.
inline constexpr Index deepest_sum = 320;

/// Per row: checks the caller's personalization, puts it in row order, and gives it as a term of its sum.
struct PlacePersonalization {
  Input<1> personalization;
  const NodeId* node_of_row;
  double* weights;
  FaultSink faults;

  INCERTA_HOST_DEVICE double operator()(Index row) const {
    const double weight = load_real(personalization, node_of_row[row]);
    if (!(weight >= 0 && weight <= 1e290)) faults.report(Fault::bad_personalization, node_of_row[row]);
    return weights[row] = weight;
  }
};

/// Per row: the first vector.
template <class Real>
struct StartRanks {
  Teleport start;
  const double* shares;
  double* ranks;
  Real* outflows;

  INCERTA_HOST_DEVICE SweepTotals operator()(Index row) const {
    return set_rank(start(row), 0, shares[row], ranks[row], outflows[row]);
  }
};

/// Per row: back into the caller's order. Raising a negative rank to 0 only brings it nearer.
struct WriteRanks {
  const double* ranks;
  const NodeId* node_of_row;
  Output<1> output;

  INCERTA_HOST_DEVICE void operator()(Index row) const {
    store_real(output, larger(0.0, ranks[row]), node_of_row[row]);
  }
};

}  // namespace incerta
