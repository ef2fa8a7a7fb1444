#pragma once

#include <algorithm>
#include <vector>

#include "incerta/communicator.hpp"
#include "kernels/graph/arrange.hpp"

namespace incerta::inline graph {

/// Each rank owns a run of nodes, and holds the edges into them. The runs are cut where a sample of all ranks' edges
/// says that the work is even. A node with so many edges that a cut falls among them shares them with the next ranks.
class Partitioner {
 public:
  Partitioner(Communicator& communicator, const EdgeList& edges, Index nodes);

  [[nodiscard]] Range nodes_of(int rank) const {
    return {first_nodes_[rank], first_nodes_[rank + 1] - first_nodes_[rank]};
  }
  [[nodiscard]] int owner_of(Index node) const { return rank_in(first_nodes_, node); }

  /// The rank that holds an edge into `target`. `edge` is any number that differs from edge to edge: its hash spreads
  /// a hub's edges over the ranks.
  [[nodiscard]] int holder_of(Index target, Index edge) const {
    const int owner = owner_of(target);
    const Range hub = hub_samples_[owner];
    if (hub.count == 0 || target + 1 != first_nodes_[owner + 1]) return owner;
    constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15U;  // Fibonacci hashing
    constexpr int hash_bits = 31;
    const auto hash = static_cast<Index>(static_cast<std::uint64_t>(edge) * golden_ratio >> (64 - hash_bits));
    return rank_in(first_samples_, hub.first + (hash * hub.count >> hash_bits));
  }

 private:
  static int rank_in(const std::vector<Index>& firsts, Index value) {
    return static_cast<int>(std::ranges::upper_bound(firsts, value) - firsts.begin()) - 1;
  }

  /// [ranks + 1]: where each rank's run starts, among the nodes and among the sorted samples.
  std::vector<Index> first_nodes_;
  std::vector<Index> first_samples_;
  /// [ranks]: the samples of each rank's last node if that is a shared hub, and otherwise none.
  std::vector<Range> hub_samples_;
};

}  // namespace incerta::inline graph
