#pragma once

// Converts between the caller's vectors, which are [vectors, nodes], and a sweep's, which are [rows, Width].

#include "kernels/graph/sweep.hpp"

namespace incerta::inline graph {

/// The limit on a caller's weights and probabilities, under which no sum of them overflows.
inline constexpr double greatest_summand = 1e290;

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

  INCERTA_HOST_DEVICE PerVector<double, Width> operator()(Index row) const {
    PerVector<double, Width> terms{};
    for (int i = 0; i < Width; ++i) {
      const Index vector = smaller(first_vector + i, weights.shape[0] - 1);
      const double weight = node_of_row[row] < weights.shape[1] ? load_real(weights, vector, node_of_row[row]) : 0;
      if (!(weight >= 0 && weight <= greatest_summand)) faults.report(fault, node_of_row[row], vector);
      placed[row * Width + i] = weight;
      terms.of[i] = weight;
    }
    return terms;
  }
};

/// Per row: scales each vector to a sum of 1.
template <int Width>
struct NormalizeVectors {
  double* placed;
  PerVector<double, Width> sums;

  INCERTA_HOST_DEVICE void operator()(Index row) const {
    for (int i = 0; i < Width; ++i) placed[row * Width + i] /= sums.of[i];
  }
};

/// Per row: sets the starting ranks and their outflows.
template <class Real, int Width>
struct StartRanks {
  RowDistribution start;
  const double* shares;
  double* ranks;
  Real* outflows;

  INCERTA_HOST_DEVICE PerVector<SweepTotals, Width> operator()(Index row) const {
    PerVector<SweepTotals, Width> terms{};
    for (int i = 0; i < Width; ++i) {
      const Index at = row * Width + i;
      terms.of[i] = set_rank(start(at), 0, shares[row], ranks[at], outflows[at]);
    }
    return terms;
  }
};

/// Per element of the halo's send buffer: copies its outflow there.
template <class Real>
struct PackOutflows {
  const Real* outflows;
  const NodeId* rows;
  int width;
  Real* send_buffer;

  INCERTA_HOST_DEVICE void operator()(Index at) const {
    send_buffer[at] = width == 1
                          ? outflows[rows[at]]
                          : outflows[Index{rows[at / vectors_per_pass]} * vectors_per_pass + at % vectors_per_pass];
  }
};

/// Per row: writes its ranks in the caller's order. Raising a negative rank to 0 only brings it nearer the answer.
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
