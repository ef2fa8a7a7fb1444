#pragma once

// PageRank as the GAP suite and WebGraph compute it: threads pull float outflows in place, in the order of the ids.
// Mass that reaches a dangling node is dropped, which only scales the answer.

#include <algorithm>
#include <numeric>
#include <vector>

#include "bench/graphs.hpp"

namespace incerta::bench {

class GaussSeidel {
 public:
  /// A counting sort by target.
  explicit GaussSeidel(const Edges& edges)
      : offsets_(edges.nodes + 1), sources_(edges.sources.size()), degrees_(edges.nodes) {
    for (const std::int32_t source : edges.sources) ++degrees_[source];
    for (const std::int32_t target : edges.targets) ++offsets_[target];
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
    for (std::size_t edge = sources_.size(); edge-- > 0;)
      sources_[--offsets_[edges.targets[edge]]] = edges.sources[edge];
  }

  /// Sweeps from the uniform vector for as long as `goes_on(ranks)`.
  template <class GoesOn>
  void solve(double damping, const GoesOn& goes_on) const {
    const auto nodes = static_cast<int>(degrees_.size());
    std::vector<float> ranks(nodes, 1 / static_cast<float>(nodes));
    std::vector<float> outflows(nodes);
    for (int node = 0; node < nodes; ++node)
      outflows[node] = ranks[node] / static_cast<float>(std::max(1, degrees_[node]));
    while (goes_on(ranks)) sweep(damping, ranks.data(), outflows.data());
  }

 private:
  void sweep(double damping, float* ranks, float* outflows) const {
    const auto nodes = static_cast<int>(degrees_.size());
    const double teleport = (1 - damping) / nodes;
    const Index* offsets = offsets_.data();
    const std::int32_t* sources = sources_.data();
    const int* degrees = degrees_.data();
#pragma omp parallel for schedule(dynamic, 16384)
    for (int node = 0; node < nodes; ++node) {
      double inflow = 0;
      for (Index edge = offsets[node]; edge < offsets[node + 1]; ++edge) inflow += outflows[sources[edge]];
      ranks[node] = static_cast<float>(teleport + damping * inflow);
      outflows[node] = ranks[node] / static_cast<float>(std::max(1, degrees[node]));
    }
  }

  std::vector<Index> offsets_;
  std::vector<std::int32_t> sources_;
  std::vector<int> degrees_;
};

}  // namespace incerta::bench
