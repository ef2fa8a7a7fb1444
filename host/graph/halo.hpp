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

/// The rows that take part in the exchange, in the numbering of one iteration.
struct HaloRows {
  Array<NodeId> sent{};
  /// The row that gathers edges into an earlier rank's hub, or -1. A rank without nodes has one too, which stays 0.
  Index spare = -1;
  /// The row of this rank's last node if that is a shared hub, or -1.
  Index hub = -1;
};

/// One rank's part of a graph that ranks share.
struct GraphPartition {
  Communicator* communicator;
  Range nodes;
  Index all_nodes;
  /// [ranks + 1]: where each rank's part starts among the rows that are sent, and among the ghosts.
  std::vector<Index> first_sent{};
  std::vector<Index> first_ghost{};
  HaloRows rows{};
  /// The ranks whose spare rows belong to this rank's hub, and the hub's share.
  std::vector<int> helpers{};
  double hub_share = 0;
};

inline bool on_any_rank(const Graph::Storage& graph, bool holds) {
  return graph.partition ? graph.partition->communicator->any(holds) : holds;
}

template <class Real, int Width, class Backend>
class Halo {
 public:
  using Totals = PerVector<SweepTotals, Width>;

  /// The ghosts follow `own_rows` rows.
  Halo(Backend backend, Scratch::Frame& frame, const GraphPartition& partition, const HaloRows& rows, Index own_rows)
      : backend_(backend),
        partition_(partition),
        rows_(rows),
        own_rows_(own_rows),
        transport_(*partition.communicator),
        send_buffer_(frame.take<Real>(rows.sent.size() * Width)) {}

  /// Sums `totals` over all ranks, and fills in the ghosts' outflows. `ranks` holds only the core rows.
  void exchange(const double* ranks, Index core_rows, Real* outflows, Totals* totals) {
    const Totals all = partition_.communicator->sum(read_back(backend_, totals));
    const HubRanks hub = hub_total(ranks, core_rows);
    Real hub_outflows[Width];
    for (int i = 0; i < Width; ++i) hub_outflows[i] = static_cast<Real>(hub.of[i] * partition_.hub_share);
    if (rows_.hub >= 0) copy_values(backend_, hub_outflows, outflows + rows_.hub * Width, Width);
    copy_values(backend_, &all, totals, 1);
    wait(backend_);

    for_each_index(
        backend_, rows_.sent.size() * Width,
        PackOutflows<Real>{.outflows = outflows, .rows = rows_.sent.data, .width = Width, .send_buffer = send_buffer_});
    const auto part = [](Real* values, const std::vector<Index>& firsts, std::size_t rank) {
      return std::as_writable_bytes(std::span(values + firsts[rank] * Width, values + firsts[rank + 1] * Width));
    };
    for (std::size_t rank = 0; rank < transport_.sends.size(); ++rank) {
      transport_.sends[rank] = part(send_buffer_, partition_.first_sent, rank);
      transport_.receives[rank] = part(outflows + own_rows_ * Width, partition_.first_ghost, rank);
    }
    transport_.exchange(backend_, rows_.sent.device);
  }

  /// Ends the iteration, by giving the hub's row its whole rank.
  void reassemble_hub(double* ranks) {
    const HubRanks hub = hub_total(ranks, own_rows_);
    if (rows_.hub >= 0) copy_values(backend_, hub.of, ranks + rows_.hub * Width, Width);
    wait(backend_);
  }

 private:
  using HubRanks = PerVector<double, Width>;

  HubRanks hub_total(const double* ranks, Index rows) {
    const auto row = [&](Index at) {
      return at < 0 || at >= rows ? HubRanks{} : read_back(backend_, reinterpret_cast<const HubRanks*>(ranks) + at);
    };
    const std::vector<HubRanks> spares = partition_.communicator->gather(row(rows_.spare));
    HubRanks sum = row(rows_.hub);
    for (const int helper : partition_.helpers) sum = sum + spares[helper];
    return sum;
  }

  Backend backend_;
  const GraphPartition& partition_;
  const HaloRows& rows_;
  Index own_rows_;
  DeviceExchange transport_;
  Real* send_buffer_;
};

}  // namespace incerta::inline graph
