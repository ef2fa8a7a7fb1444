#pragma once

// Takes the caller's vectors through a graph, several to a pass.

#include "host/core/fault_check.hpp"
#include "kernels/core/memory.hpp"
#include "kernels/core/reduce.hpp"
#include "kernels/graph/vectors.hpp"

namespace incerta::inline graph {

/// Calls `pass<Width>(range)` on ranges of at most `Width` that cover the vectors.
template <class Pass>
void for_each_pass(Index vectors, bool shares_passes, const Pass& pass) {
  constexpr Index fewest_worth_sharing = 4;
  Index first = 0;
  for (; shares_passes && vectors - first >= fewest_worth_sharing; first += vectors_per_pass) {
    pass.template operator()<vectors_per_pass>(Range{first, smaller<Index>(vectors_per_pass, vectors - first)});
  }
  for (; first < vectors; ++first) pass.template operator()<1>(Range{first, 1});
}

/// Checks the vectors from `first_vector`, writes them to `placed` [rows, Width], and waits for their sums.
template <int Width, class Backend>
PerVector<double, Width> place_weights(Context& ctx, Backend backend, const Graph::Storage& graph,
                                       const Input<2>& weights, Index first_vector, Fault fault, double* placed) {
  const FaultCheck check(ctx, Checks::immediate);
  Scratch::Frame frame(backend.scratch);
  auto* sums = frame.take<PerVector<double, Width>>(1);
  const FaultSink faults = check.sink(weights.shape[0]);
  reduce_indices(backend, graph.nodes(),
                 PlaceWeights<Width>{.weights = weights,
                                     .first_vector = first_vector,
                                     .node_of_row = graph.node_of_row.data,
                                     .placed = placed,
                                     .fault = fault,
                                     .faults = faults},
                 sums);
  check.verify();
  return read_back(backend, sums);
}

}  // namespace incerta::inline graph
