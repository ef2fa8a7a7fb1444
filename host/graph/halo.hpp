#pragma once

// The halo exchange of a power iteration on a graph that ranks share.
//
// A rank's outflows are those of its rows, and then of its ghosts: the other ranks' nodes that its edges come from.
// If it holds some of the edges into an earlier rank's hub, a spare row gathers those. The hub's rank is then the sum
// of its own row and such spare rows. Those parts move at least as far as their sum, so the error bound holds as it is.

#include "host/distributed/device_exchange.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/graph/vectors.hpp"

namespace incerta::inline graph {

/// One rank's part of a graph that ranks share.
struct GraphPartition {
  Communicator* communicator;
  Range nodes;
  Index all_nodes;
  /// [ranks + 1]: where each rank's part starts among the rows that are sent, and among the ghosts.
  std::vector<Index> first_sent{};
  std::vector<Index> first_ghost{};
  Array<NodeId> sent_rows{};
  /// The row that gathers edges into an earlier rank's hub, or -1. A rank without nodes has one too, which stays 0.
  Index spare_row = -1;
  /// The ranks whose spare rows belong to this rank's last node, the hub; and the hub's row and share.
  std::vector<int> helpers{};
  Index hub_row = -1;
  double hub_share = 0;
};

template <class Real, int Width, class Backend>
class Halo {
 public:
  using Totals = PerVector<SweepTotals, Width>;

  Halo(Backend backend, Scratch::Frame& frame, const Graph::Storage& graph)
      : backend_(backend),
        graph_(graph),
        partition_(*graph.partition),
        transport_(*partition_.communicator),
        send_buffer_(frame.take<Real>(partition_.sent_rows.size() * Width)) {}

  /// Sums `totals` over all ranks, and fills in the ghosts' outflows.
  void exchange(const double* ranks, Real* outflows, Totals* totals) {
    const Totals all = partition_.communicator->sum(read_back(backend_, totals));
    const HubRanks hub = hub_total(ranks);
    Real hub_outflows[Width];
    for (int i = 0; i < Width; ++i) hub_outflows[i] = static_cast<Real>(hub.of[i] * partition_.hub_share);
    if (!partition_.helpers.empty()) copy_values(backend_, hub_outflows, outflows + partition_.hub_row * Width, Width);
    copy_values(backend_, &all, totals, 1);
    wait(backend_);

    for_each_index(
        backend_, partition_.sent_rows.size() * Width,
        PackOutflows<Real>{
            .outflows = outflows, .rows = partition_.sent_rows.data, .width = Width, .send_buffer = send_buffer_});
    const auto part = [](Real* values, const std::vector<Index>& firsts, std::size_t rank) {
      return std::as_writable_bytes(std::span(values + firsts[rank] * Width, values + firsts[rank + 1] * Width));
    };
    for (std::size_t rank = 0; rank < transport_.sends.size(); ++rank) {
      transport_.sends[rank] = part(send_buffer_, partition_.first_sent, rank);
      transport_.receives[rank] = part(outflows + graph_.nodes() * Width, partition_.first_ghost, rank);
    }
    transport_.exchange(backend_, graph_.offsets.device);
  }

  /// Ends the iteration, by giving the hub's row its whole rank.
  void reassemble_hub(double* ranks) {
    const HubRanks hub = hub_total(ranks);
    if (!partition_.helpers.empty()) copy_values(backend_, hub.of, ranks + partition_.hub_row * Width, Width);
    wait(backend_);
  }

 private:
  using HubRanks = PerVector<double, Width>;

  HubRanks hub_total(const double* ranks) {
    const auto row = [&](Index at) {
      return at < 0 ? HubRanks{} : read_back(backend_, reinterpret_cast<const HubRanks*>(ranks) + at);
    };
    const std::vector<HubRanks> spares = partition_.communicator->gather(row(partition_.spare_row));
    HubRanks sum = row(partition_.hub_row);
    for (const int helper : partition_.helpers) sum = sum + spares[helper];
    return sum;
  }

  Backend backend_;
  const Graph::Storage& graph_;
  const GraphPartition& partition_;
  DeviceExchange transport_;
  Real* send_buffer_;
};

}  // namespace incerta::inline graph
