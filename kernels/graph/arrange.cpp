// A stable counting sort by target. Each thread counts and places its own part of the edges with its own counters, so
// it needs no atomics, and the rows come out the same whatever the thread count.

#include "kernels/graph/arrange.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "kernels/core/memory.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/graph/edge_batches.hpp"
#include "kernels/graph/row_order.hpp"

namespace incerta::inline graph {
namespace {

constexpr Index edges_worth_a_thread = 1 << 16;

// The edges in a part for each thread, each with a counter per node. The counters take at most 32 bytes a node and 1 an
// edge.
class ThreadHistograms {
 public:
  ThreadHistograms(Cpu cpu, Scratch::Frame& frame, const EdgeList& edges, Index nodes)
      : cpu_(cpu),
        edges_(edges),
        nodes_(nodes),
        count_(workers_for(cpu, std::min(edges.size() / edges_worth_a_thread, 4 + edges.size() / (8 * nodes)))),
        counters_(frame.take<Index>(count_ * nodes)) {}

  // Calls `visit(counters, batch)` with the counters of the batch's part.
  template <class Visit>
  void visit_edges(const Visit& visit) const {
    parallel_for(cpu_, count_, [&](Index part, int /*worker*/) {
      for_each_batch(edges_, piece_of(edges_.size(), ceil_div(edges_.size(), count_), part),
                     [&](EdgeBatch batch) { visit(counters_ + part * nodes_, batch); });
    });
  }

  void count_by(NodeId DirectedEdge::*end) const {
    parallel_for(cpu_, count_, [&](Index part, int /*worker*/) { set_zero(cpu_, counters_ + part * nodes_, nodes_); });
    visit_edges([end](Index* counters, EdgeBatch batch) {
      for (const DirectedEdge& edge : batch) __builtin_prefetch(counters + edge.*end, 1);
      for (const DirectedEdge& edge : batch) ++counters[edge.*end];
    });
  }

  [[nodiscard]] Index total(Index node) const {
    Index sum = 0;
    for (Index part = 0; part < count_; ++part) sum += counters_[part * nodes_ + node];
    return sum;
  }

  // Turns a node's counts into each part's first slot.
  void start_at(Index node, Index slot) const {
    for (Index part = 0; part < count_; ++part) {
      Index& counter = counters_[part * nodes_ + node];
      const Index edges = counter;
      counter = slot;
      slot += edges;
    }
  }

 private:
  Cpu cpu_;
  EdgeList edges_;
  Index nodes_;
  Index count_;
  Index* counters_;
};

// Each thread reads all the edges and adds those of its own nodes, so that every sum is in the caller's order.
void sum_out_weights(Cpu cpu, const EdgeList& edges, Index nodes, double* out) {
  constexpr Index most_readers = 8;
  Scratch::Frame frame(cpu.scratch);
  auto* sums = frame.take<CompensatedSum>(nodes);
  set_zero(cpu, sums, nodes);
  const Index readers = workers_for(cpu, std::min(most_readers, edges.size() / edges_worth_a_thread));
  parallel_for(cpu, readers, [&](Index reader, int /*worker*/) {
    const Range mine = piece_of(nodes, ceil_div(nodes, readers), reader);
    for_each_batch(edges, {0, edges.size()}, [&](EdgeBatch batch) {
      for (const DirectedEdge& edge : batch) {
        if (edge.source < mine.first || edge.source >= mine.end()) continue;
        sums[edge.source].add(load_real(edges.weights, edge.index));
      }
    });
  });
  for_each_index(cpu, nodes, [=](Index node) { out[node] = sums[node].value; });
}

}  // namespace

void arrange_edges(Cpu cpu, const EdgeList& edges, const GraphBuffers& graph, FaultSink faults) {
  const Index nodes = graph.shares.size();
  const bool weighted = edges.weights.given();
  Scratch::Frame frame(cpu.scratch);
  auto* out = frame.take<double>(nodes);
  if (edges.as_matrix) set_zero(cpu, out, nodes);
  if (weighted && !edges.as_matrix) sum_out_weights(cpu, edges, nodes, out);
  const ThreadHistograms histograms(cpu, frame, edges, nodes);
  if (!weighted && !edges.as_matrix) {
    histograms.count_by(&DirectedEdge::source);
    for_each_index(cpu, nodes, [&](Index node) { out[node] = static_cast<double>(histograms.total(node)); });
  }

  histograms.count_by(&DirectedEdge::target);
  order_nodes(
      cpu, nodes, [&](Index node) { return histograms.total(node); },
      [&](Index node) { return edges.dangles(out[node], node); }, graph.node_of_row.data);
  auto* row_of_node = frame.take<NodeId>(nodes);
  Index* offsets = graph.offsets.data;
  for_each_index(cpu, nodes, [&](Index row) {
    const NodeId node = graph.node_of_row(row);
    row_of_node[node] = static_cast<NodeId>(row);
    graph.shares(row) = edges.share_of(out[node], node, faults);
    offsets[row + 1] = histograms.total(node);
  });
  offsets[0] = 0;
  std::partial_sum(offsets, offsets + nodes + 1, offsets);
  for_each_index(cpu, nodes, [&](Index node) { histograms.start_at(node, offsets[row_of_node[node]]); });

  histograms.visit_edges([&](Index* next_slot, EdgeBatch batch) {
    NodeId* sources = graph.sources.data;
    for (const DirectedEdge& edge : batch) {
      __builtin_prefetch(next_slot + edge.target, 1);
      __builtin_prefetch(row_of_node + smaller<Index>(edge.source, nodes));
    }
    for (const DirectedEdge& edge : batch) __builtin_prefetch(sources + next_slot[edge.target], 1);
    for (const DirectedEdge& edge : batch) {
      const Index slot = next_slot[edge.target]++;
      sources[slot] = edge.source < nodes ? row_of_node[edge.source] : edge.source;
      if (weighted) graph.probabilities.data[slot] = edges.probability_of(edge.index, out, edge.source);
    }
  });
}

}  // namespace incerta::inline graph
