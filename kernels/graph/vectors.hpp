#pragma once

// Between the caller's vectors, which are [vectors, nodes], and a sweep's, which are [rows, Width].

#include "kernels/graph/sweep.hpp"

namespace incerta::inline graph {

/// Per row: checks the caller's weights, puts them in row order, and gives them as terms of their sums.
/// Where there are fewer vectors than `Width`, the last is repeated. A row past their end, which is a spare, gets 0.
template <int Width>
struct PlaceWeights {
  Input<2> weights;
  Index first_vector;
  const NodeId* node_of_row;
  double* placed;
  Fault fault;
  FaultSink faults;

  INCERTA_HOST_DEVICE Each<double, Width> operator()(Index row) const {
    Each<double, Width> terms{};
    for (int i = 0; i < Width; ++i) {
      const Index vector = smaller(first_vector + i, weights.shape[0] - 1);
      const double weight = node_of_row[row] < weights.shape[1] ? load_real(weights, vector, node_of_row[row]) : 0;
      if (!(weight >= 0 && weight <= 1e290)) faults.report(fault, node_of_row[row], vector);
      terms.of[i] = placed[row * Width + i] = weight;
    }
    return terms;
  }
};

/// Per row.
template <int Width>
struct DivideWeights {
  double* placed;
  Each<double, Width> sums;

  INCERTA_HOST_DEVICE void operator()(Index row) const {
    for (int i = 0; i < Width; ++i) placed[row * Width + i] /= sums.of[i];
  }
};

/// Per row: the first vectors.
template <class Real, int Width>
struct StartRanks {
  Spread start;
  const double* shares;
  double* ranks;
  Real* outflows;

  INCERTA_HOST_DEVICE Each<SweepTotals, Width> operator()(Index row) const {
    Each<SweepTotals, Width> terms{};
    for (int i = 0; i < Width; ++i) {
      const Index at = row * Width + i;
      terms.of[i] = set_rank(start(at), 0, shares[row], ranks[at], outflows[at]);
    }
    return terms;
  }
};

/// Per element of what goes to other ranks.
template <class Real>
struct PackOutflows {
  const Real* outflows;
  const NodeId* rows;
  int width;
  Real* parcels;

  INCERTA_HOST_DEVICE void operator()(Index at) const {
    parcels[at] = width == 1 ? outflows[rows[at]]
                             : outflows[Index{rows[at / vectors_per_pass]} * vectors_per_pass + at % vectors_per_pass];
  }
};

/// Per row: back into the caller's order. Raising a negative rank to 0 only brings it nearer.
struct WriteRanks {
  const double* ranks;
  int width;
  const NodeId* node_of_row;
  Output<2> output;

  INCERTA_HOST_DEVICE void operator()(Index row) const {
    for (Index i = 0; i < output.shape[0] && node_of_row[row] < output.shape[1]; ++i) {
      store_real(output, larger(0.0, ranks[row * width + i]), i, node_of_row[row]);
    }
  }
};

}  // namespace incerta::inline graph
