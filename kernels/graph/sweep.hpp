#pragma once

// One step of power iteration on `Width` vectors, which are stored as [rows, Width]. Each row pulls its sources'
// outflows (rank times share), which are `Real`; sums and ranks are double. For one vector with float outflows it moves
// 4 bytes an edge and 36 a node, and gathers 4 more an edge.

#include <cmath>

#include "incerta/pagerank.hpp"
#include "kernels/graph/graph.hpp"

namespace incerta::inline graph {

/// A value for each vector.
template <class T, int Width>
struct PerVector {
  T of[Width];

  INCERTA_HOST_DEVICE friend PerVector operator+(PerVector a, const PerVector& b) {
    for (int vector = 0; vector < Width; ++vector) a.of[vector] = a.of[vector] + b.of[vector];
    return a;
  }
};

struct SweepTotals {
  /// The L1 distance from the ranks before, over the rows that link out.
  double change;
  /// The mass on rows that link out, and on those that dangle.
  double linking;
  double dangling;

  INCERTA_HOST_DEVICE friend SweepTotals operator+(SweepTotals a, SweepTotals b) {
    return {a.change + b.change, a.linking + b.linking, a.dangling + b.dangling};
  }
};

/// A distribution over the rows for each vector.
struct RowDistribution {
  /// [rows, Width], or null if every row has the weight `uniform`.
  const double* weights;
  double uniform;

  INCERTA_HOST_DEVICE double operator()(Index at) const { return weights != nullptr ? weights[at] : uniform; }
};

/// Sets a row's rank and outflow, and says what that adds to the totals.
template <class Real>
INCERTA_HOST_DEVICE SweepTotals set_rank(double rank, double before, double share, double& to_rank, Real& to_outflow) {
  to_rank = rank;
  to_outflow = static_cast<Real>(rank * share);
  return share == 0 ? SweepTotals{0, 0, rank} : SweepTotals{std::fabs(rank - before), rank, 0};
}

/// The sums of one chunk's edges: those of its first row, and those of the next.
struct ChunkSums {
  double first;
  double next;

  INCERTA_HOST_DEVICE friend ChunkSums operator+(ChunkSums a, ChunkSums b) {
    return {a.first + b.first, a.next + b.next};
  }
};

/// What any kind of step reads and writes.
template <class Real, int Width>
struct StepVectors {
  using Totals = PerVector<SweepTotals, Width>;

  const Real* outflows;
  Real* next_outflows;
  const double* ranks;
  /// A sweep may write over `ranks`, since other rows read only the outflows.
  double* next_ranks;
  /// Null if all the mass is on rows that link out.
  const Totals* totals;
  Totals* next_totals;
};

enum class SweptRows { core, dangling };

template <class Real, int Width>
struct Sweep : GraphView, StepVectors<Real, Width> {
  double damping;
  RowDistribution teleport;
  SweptRows swept = SweptRows::core;

  /// Whatever does not follow a link teleports, so the dangling rows' ranks are not needed.
  [[nodiscard]] INCERTA_HOST_DEVICE double teleport_mass(int vector) const {
    return 1 - damping * (this->totals != nullptr ? this->totals->of[vector].linking : 1);
  }

  [[nodiscard]] INCERTA_HOST_DEVICE SweepTotals update(Index row, int vector, double inflow) const {
    const Index at = row * Width + vector;
    return set_rank(damping * inflow + teleport_mass(vector) * teleport(at), this->ranks[at], shares[row],
                    this->next_ranks[at], this->next_outflows[at]);
  }

  /// Adds every `step`th of a long row's chunks, from its `skip`th on. `chunks` is [chunks, Width].
  [[nodiscard]] INCERTA_HOST_DEVICE double long_row_inflow(const ChunkSums* chunks, Index row, int vector, Index skip,
                                                           Index step) const {
    CompensatedSum inflow;
    for (Index chunk = offsets[row] / chunk_edges + skip; chunk * chunk_edges < offsets[row + 1]; chunk += step) {
      const ChunkSums sums = chunks[chunk * Width + vector];
      inflow.add(chunk * chunk_edges < offsets[row] ? sums.next : sums.first);
    }
    return inflow.value;
  }
};

/// Takes the step. It is defined for float and double, and widths of 1 and `vectors_per_pass`.
template <class Real, int Width>
void sweep(Cpu cpu, const Sweep<Real, Width>& step);
template <class Real, int Width>
void sweep(Cuda cuda, const Sweep<Real, Width>& step);

/// No term of a sweep passes through more additions than this, on either back end: neither one that comes along an
/// edge, nor one that goes through the sums of the personalization and of the totals.
inline constexpr Index summation_depth = chunk_edges;

}  // namespace incerta::inline graph
