#pragma once

// The communication step of a power iteration on a graph that ranks share.
//
// A rank's outflows are those of its rows, and then of its ghosts: the other ranks' nodes that its edges come from.
// If it holds some of the edges into an earlier rank's hub, a spare row gathers those. The hub's rank is then the sum
// of its own row and such spare rows. Those parts move at least as far as their sum, so the error bound holds as it is.

#include "host/distributed/device_exchange.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/graph/vectors.hpp"

namespace incerta::inline graph {

struct GraphShare {
  Communicator* communicator;
  Range nodes;
  Index all_nodes;
  /// [ranks + 1]: where each rank's part starts among the rows that are sent, and among the ghosts.
  std::vector<Index> first_sent{};
  std::vector<Index> first_ghost{};
  Array<NodeId> sent_rows{};
  /// -1 if there is none. A rank without nodes has one too, which stays 0.
  Index spare_row = -1;
  /// The ranks whose spare rows belong to this one's last node, and that node's row and share.
  std::vector<int> helpers{};
  Index hub_row = -1;
  double hub_share = 0;
};

template <class Real, int Width, class Backend>
class Halo {
 public:
  using Totals = Each<SweepTotals, Width>;

  Halo(Backend backend, Scratch::Frame& frame, const Graph::Storage& graph)
      : backend_(backend),
        graph_(graph),
        share_(*graph.share),
        exchange_(*share_.communicator),
        parcels_(frame.take<Real>(share_.sent_rows.size() * Width)) {}

  /// Makes `totals` those of all ranks, and fills in the ghosts' outflows.
  void spread(const double* ranks, Real* outflows, Totals* totals) {
    const Totals all = share_.communicator->sum(read_back(backend_, totals));
    const Parts hub = whole_hub(ranks);
    Real hub_outflows[Width];
    for (int i = 0; i < Width; ++i) hub_outflows[i] = static_cast<Real>(hub.of[i] * share_.hub_share);
    if (!share_.helpers.empty()) copy_values(backend_, hub_outflows, outflows + share_.hub_row * Width, Width);
    copy_values(backend_, &all, totals, 1);
    wait(backend_);

    for_each_index(backend_, share_.sent_rows.size() * Width,
                   PackOutflows<Real>{outflows, share_.sent_rows.data, Width, parcels_});
    const auto part = [](Real* values, const std::vector<Index>& firsts, std::size_t rank) {
      return std::as_writable_bytes(std::span(values + firsts[rank] * Width, values + firsts[rank + 1] * Width));
    };
    for (std::size_t rank = 0; rank < exchange_.sends.size(); ++rank) {
      exchange_.sends[rank] = part(parcels_, share_.first_sent, rank);
      exchange_.receives[rank] = part(outflows + graph_.nodes() * Width, share_.first_ghost, rank);
    }
    exchange_.exchange(backend_, graph_.offsets.device);
  }

  /// Ends the iteration, by giving the hub's row its whole rank.
  void rejoin(double* ranks) {
    const Parts hub = whole_hub(ranks);
    if (!share_.helpers.empty()) copy_values(backend_, hub.of, ranks + share_.hub_row * Width, Width);
    wait(backend_);
  }

 private:
  using Parts = Each<double, Width>;

  Parts whole_hub(const double* ranks) {
    const auto row = [&](Index at) {
      return at < 0 ? Parts{} : read_back(backend_, reinterpret_cast<const Parts*>(ranks) + at);
    };
    const std::vector<Parts> spares = share_.communicator->gather(row(share_.spare_row));
    Parts sum = row(share_.hub_row);
    for (const int helper : share_.helpers) sum = sum + spares[helper];
    return sum;
  }

  Backend backend_;
  const Graph::Storage& graph_;
  const GraphShare& share_;
  DeviceExchange exchange_;
  Real* parcels_;
};

}  // namespace incerta::inline graph
