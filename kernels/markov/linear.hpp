#pragma once

// The linear algebra of chains.

#include "kernels/core/memory.hpp"
#include "kernels/core/reduce.hpp"
#include "kernels/graph/vectors.hpp"

namespace incerta::inline markov {

/// Products with a graph that was built `as_matrix`. Vectors are [rows, Width], in the graph's order.
template <int Width, class Backend>
class SparseProduct {
 public:
  SparseProduct(Backend backend, const Graph::Storage& matrix)
      : backend_(backend), frame_(backend.scratch), matrix_(graph_view(matrix)), totals_(frame_.take<Totals>(1)) {}

  /// to = m * (the matrix's product with `from`) + (1 - m) * from, where m is `move_probability`. This lazy step is a
  /// PageRank sweep with damping m, whose teleport vector is `from`.
  void operator()(const double* from, double* to, double move_probability = 1) const {
    const RowDistribution teleport{move_probability < 1 ? from : nullptr, 0};
    const StepVectors<double, Width> vectors{.outflows = from,
                                             .next_outflows = to,
                                             .ranks = from,
                                             .next_ranks = to,
                                             .totals = nullptr,
                                             .next_totals = totals_};
    sweep(backend_, Sweep<double, Width>{matrix_, vectors, /*damping=*/move_probability, teleport});
  }

 private:
  using Totals = PerVector<SweepTotals, Width>;

  Backend backend_;
  Scratch::Frame frame_;
  GraphView matrix_;
  Totals* totals_;
};

/// A multiple of a vector. A null vector counts as 0.
struct ScaledVector {
  double factor = 0;
  const double* of = nullptr;

  INCERTA_HOST_DEVICE double operator()(Index i) const { return of != nullptr ? factor * of[i] : 0; }
};

/// Per element: writes the sum of the terms, and gives its terms of that sum's inner products with itself and `with`.
struct LinearCombination {
  double* to;
  ScaledVector terms[3];
  const double* with = nullptr;

  INCERTA_HOST_DEVICE PerVector<double, 2> operator()(Index i) const {
    const double sum = terms[0](i) + terms[1](i) + terms[2](i);
    to[i] = sum;
    return {{sum * sum, with != nullptr ? sum * with[i] : 0}};
  }
};

/// Takes `sum` over `count` elements, and writes its two inner products.
void combine_vectors(Cpu cpu, Index count, const LinearCombination& sum, PerVector<double, 2>* products);
inline void combine_vectors(Cuda cuda, Index count, const LinearCombination& sum, PerVector<double, 2>* products) {
  reduce_indices(cuda, count, sum, products);
}

/// Per element of a matrix: divides it by its row's divisor.
struct DivideRows {
  double* matrix;
  Index columns;
  const double* divisors;

  INCERTA_HOST_DEVICE void operator()(Index i) const { matrix[i] /= divisors[i / columns]; }
};

/// Per element of the caller's [distributions, states]: checks its value.
struct CheckDistribution {
  Input<2> values;
  FaultSink faults;

  INCERTA_HOST_DEVICE void operator()(Index i) const {
    const double value = load_real(values, i / values.shape[1], i % values.shape[1]);
    if (!(value >= 0 && value <= greatest_summand))
      faults.report(Fault::bad_distribution, i % values.shape[1], i / values.shape[1]);
  }
};

}  // namespace incerta::inline markov
