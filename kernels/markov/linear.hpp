#pragma once

// The linear algebra of chains.

#include "kernels/core/memory.hpp"
#include "kernels/graph/sweep.hpp"

namespace incerta::inline markov {

/// Products with a graph that was built `as_matrix`. Vectors are [rows, Width], in the graph's order.
template <int Width, class Backend>
class SparseProduct {
 public:
  SparseProduct(Backend backend, const Graph::Storage& matrix)
      : backend_(backend), frame_(backend.scratch), links_(links_of(matrix)), totals_(frame_.take<Totals>(1)) {
    set_zero(backend_, totals_, 1);
  }

  /// to = moving * (the matrix's product with `from`) + (1 - moving) * from: a sweep whose jumps land where they left.
  void operator()(const double* from, double* to, double moving = 1) const {
    sweep(backend_,
          Sweep<double, Width>{links_, moving, {moving < 1 ? from : nullptr, 0}, from, to, from, to, totals_});
  }

 private:
  using Totals = Each<SweepTotals, Width>;

  Backend backend_;
  Scratch::Frame frame_;
  Links links_;
  Totals* totals_;
};

/// A multiple of a vector. A null one is 0.
struct Multiple {
  double factor = 0;
  const double* of = nullptr;

  INCERTA_HOST_DEVICE double operator()(Index i) const { return of != nullptr ? factor * of[i] : 0; }
};

/// Per element: writes the sum of the terms, and gives its terms of that sum's inner products with itself and `with`.
struct Combine {
  double* to;
  Multiple terms[3];
  const double* with = nullptr;

  INCERTA_HOST_DEVICE Each<double, 2> operator()(Index i) const {
    const double sum = terms[0](i) + terms[1](i) + terms[2](i);
    to[i] = sum;
    return {{sum * sum, with != nullptr ? sum * with[i] : 0}};
  }
};

/// Per element of a matrix.
struct DivideRows {
  double* matrix;
  Index columns;
  const double* divisors;

  INCERTA_HOST_DEVICE void operator()(Index i) const { matrix[i] /= divisors[i / columns]; }
};

/// Per element of the caller's [distributions, states].
struct CheckDistribution {
  Input<2> values;
  FaultSink faults;

  INCERTA_HOST_DEVICE void operator()(Index i) const {
    const double value = load_real(values, i / values.shape[1], i % values.shape[1]);
    if (!(value >= 0 && value <= 1e290))
      faults.report(Fault::bad_distribution, i % values.shape[1], i / values.shape[1]);
  }
};

}  // namespace incerta::inline markov
