#pragma once

// Max-min and max-product composition: a matrix product, with the maximum for its sum.

#include "kernels/core/backend.hpp"
#include "kernels/core/fault.hpp"
#include "kernels/expressions/operations.hpp"

namespace incerta::inline rules {

/// Per element: checks a matrix of memberships, and writes it as contiguous doubles, perhaps transposed.
struct CopyMemberships {
  Input<2> from;
  double* to;
  bool transposes;
  FaultSink faults;

  INCERTA_HOST_DEVICE void operator()(Index at) const {
    const Index row = transposes ? at % from.shape[0] : at / from.shape[1];
    const Index column = transposes ? at / from.shape[0] : at % from.shape[1];
    to[at] = load_real(from, row, column);
    if (!(to[at] >= 0 && to[at] <= 1)) faults.report(Fault::bad_membership, row, column);
  }
};

struct Composition {
  /// [n, m] and [sets, n]
  const double* relation;
  const double* sets;
  Index n;
  bool multiplies;
  /// [sets, m]
  Output<2> result;
};

void compose_sets(Cpu cpu, const Composition& job);
void compose_sets(Cuda cuda, const Composition& job);

}  // namespace incerta::inline rules
