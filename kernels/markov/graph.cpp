// A counting sort by target. Each thread reads all the edges and keeps those of its own nodes, so it needs no atomics,
// and every sum is taken in the caller's order whatever the thread count.

#include "kernels/markov/graph.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/core/memory.hpp"
#include "kernels/core/parallel.hpp"

namespace incerta {
namespace {

// Calls `visit(edge, source, target)` for each directed edge whose `owner(source, target)` falls to this thread.
template <class Owner, class Visit>
void for_each_edge_by_owner(Cpu cpu, const EdgeList& list, const Owner& owner, const Visit& visit) {
  constexpr Index batch = 1024;
  constexpr Index most_parts = 16;  // Past this, reading every edge again costs more than it saves.
  const auto parts = static_cast<std::uint32_t>(std::min<Index>(most_parts, workers_for(cpu, list.size() >> 16)));
  parallel_for(cpu, parts, [&](Index part, int /*worker*/) {
    struct Edge {
      Index index;
      NodeId source;
      NodeId target;
    };
    const EdgeList edges = list;
    Edge mine[2 * batch];
    for (Index first = 0; first < edges.size(); first += batch) {
      // Picking without branches first lets the cache misses of the visits overlap.
      Index count = 0;
      const auto offer = [&](Index edge, NodeId source, NodeId target) {
        mine[count] = {edge, source, target};
        const std::uint32_t hash = (static_cast<std::uint32_t>(owner(source, target)) >> 6) * 0x9E3779B9U;
        count += static_cast<Index>(std::uint64_t{hash} * parts >> 32) == part ? 1 : 0;
      };
      for (Index edge = first; edge < std::min(first + batch, edges.size()); ++edge) {
        const auto from = static_cast<NodeId>(edges.source(edge));
        const auto to = static_cast<NodeId>(edges.target(edge));
        offer(edge, from, to);
        if (edges.undirected && from != to) offer(edge, to, from);
      }
      for (Index i = 0; i < count; ++i) visit(mine[i].index, mine[i].source, mine[i].target);
    }
  });
}

constexpr auto by_source = [](NodeId source, NodeId /*target*/) { return source; };
constexpr auto by_target = [](NodeId /*source*/, NodeId target) { return target; };

// By falling degree and then by id: a counting sort, and a comparison sort of the few long rows.
void order_nodes(const Index* degrees, Index nodes, NodeId* node_of_row) {
  const auto bucket_of = [&](Index node) { return chunk_edges - std::min(degrees[node], chunk_edges); };
  Index next[chunk_edges + 2] = {};
  for (Index node = 0; node < nodes; ++node) ++next[bucket_of(node) + 1];
  std::partial_sum(std::begin(next), std::end(next), next);
  for (Index node = 0; node < nodes; ++node) node_of_row[next[bucket_of(node)]++] = static_cast<NodeId>(node);
  std::stable_sort(node_of_row, node_of_row + next[0], [&](NodeId a, NodeId b) { return degrees[a] > degrees[b]; });
}

}  // namespace

void arrange_edges(Cpu cpu, const EdgeList& edges, const Graph::Storage& graph, FaultSink faults) {
  const bool weighted = edges.weights.given();
  Scratch::Frame frame(cpu.scratch);
  auto* in_degrees = frame.take<Index>(graph.nodes);
  auto* out = frame.take<CompensatedSum>(graph.nodes);
  set_zero(cpu, in_degrees, graph.nodes);
  set_zero(cpu, out, graph.nodes);
  for_each_edge_by_owner(cpu, edges, by_target, [&](Index, NodeId, NodeId target) { ++in_degrees[target]; });
  for_each_edge_by_owner(cpu, edges, by_source, [&](Index edge, NodeId source, NodeId) {
    out[source].add(weighted ? load_real(edges.weights, edge) : 1);
  });

  order_nodes(in_degrees, graph.nodes, graph.node_of_row.data);
  auto* row_of_node = frame.take<NodeId>(graph.nodes);
  Index* next_slot = in_degrees;  // Each degree is read once, just before it is replaced.
  graph.offsets(0) = 0;
  for (Index row = 0; row < graph.nodes; ++row) {
    const NodeId node = graph.node_of_row(row);
    row_of_node[node] = static_cast<NodeId>(row);
    graph.shares(row) = share_of(out[node].value, weighted, node, faults);
    graph.offsets(row + 1) = graph.offsets(row) + in_degrees[node];
    next_slot[node] = graph.offsets(row);
  }

  for_each_edge_by_owner(cpu, edges, by_target, [&](Index edge, NodeId source, NodeId target) {
    const Index slot = next_slot[target]++;
    graph.sources.data[slot] = row_of_node[source];
    if (weighted) graph.probabilities.data[slot] = probability_of(load_real(edges.weights, edge), out[source].value);
  });
  if (weighted) return;
  // A sweep then walks each row's sources in one direction, which the caches repay.
  const auto sort_row = [&](Index row) {
    std::sort(graph.sources.data + graph.offsets(row), graph.sources.data + graph.offsets(row + 1));
  };
  for_each_index(cpu, graph.nodes, sort_row, 256);
}

}  // namespace incerta
