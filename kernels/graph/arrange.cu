// Counts degrees by integer atomics, and then takes one radix sort of the nodes and one of the edges. Weights cost a
// second sort of the edges, by source, so that each out-weight is summed in a fixed order.

#include "kernels/graph/arrange.hpp"

#include <bit>

#include "kernels/core/cuda/for_each.cuh"
#include "kernels/core/cuda/reduce.cuh"
#include "kernels/core/memory.hpp"
#include "kernels/core/sort_scan.hpp"

namespace incerta::inline graph {
namespace {

using Key = std::uint64_t;
constexpr Key last_key = ~Key{0};

// Slots [0, size) are the caller's edges. If it is undirected their reverses follow, where a self-loop leaves a gap.
struct EdgeSlots {
  EdgeList edges;

  [[nodiscard]] Index count() const { return edges.undirected ? 2 * edges.size() : edges.size(); }
  [[nodiscard]] __device__ bool reversed(Index slot) const { return slot >= edges.size(); }
  [[nodiscard]] __device__ Index edge(Index slot) const { return reversed(slot) ? slot - edges.size() : slot; }
  [[nodiscard]] __device__ Index source(Index slot) const {
    return reversed(slot) ? edges.target(edge(slot)) : edges.source(slot);
  }
  [[nodiscard]] __device__ Index target(Index slot) const {
    return reversed(slot) ? edges.source(edge(slot)) : edges.target(slot);
  }
  [[nodiscard]] __device__ double weight(Index slot) const { return load_real(edges.weights, edge(slot)); }
  [[nodiscard]] __device__ bool is_gap(Index slot) const { return reversed(slot) && source(slot) == target(slot); }
};

__device__ void count_one(Index* counter) { atomicAdd(reinterpret_cast<unsigned long long*>(counter), 1ULL); }

struct CountDegrees {
  EdgeSlots slots;
  Index* in_degrees;
  Index* out_degrees;

  __device__ void operator()(Index slot) const {
    if (slots.is_gap(slot)) return;
    count_one(in_degrees + slots.target(slot));
    if (!slots.edges.as_matrix) count_one(out_degrees + slots.source(slot));
  }
};

// Each node's out-weight, or without weights its out-degree.
struct OutWeights {
  const Index* degrees;
  const double* weights;

  __device__ double operator()(Index node) const {
    return weights != nullptr ? weights[node] : static_cast<double>(degrees[node]);
  }
};

// Keys that sort the nodes by band, window and falling degree. The long rows go by degree alone.
struct KeyByDegree {
  static constexpr int band_shift = 59;
  EdgeList edges;
  const Index* in_degrees;
  OutWeights out;
  Key* keys;

  __device__ void operator()(Index node) const {
    const Index degree = in_degrees[node];
    const Index band = band_of(degree, edges.dangles(out(node), node));
    const Index group = band < 0 ? 0 : node / window_nodes * (chunk_edges + 1);
    keys[node] = static_cast<Key>(((band + 2) << band_shift) + group - degree);
  }
};

struct KeyBySource {
  EdgeSlots slots;
  Key* keys;

  __device__ void operator()(Index slot) const {
    keys[slot] = slots.is_gap(slot) ? last_key : static_cast<Key>(slots.source(slot));
  }
};

// A warp per node, over its run of the slots sorted by source.
__global__ void sum_out_weights(EdgeSlots slots, const Index* by_source, const Index* run_ends, Index nodes,
                                double* sums) {
  const Index node = global_thread() / warp_lanes;
  if (node >= nodes) return;
  const int lane = block_thread() % warp_lanes;
  CompensatedSum sum;
  for (Index at = (node == 0 ? 0 : run_ends[node - 1]) + lane; at < run_ends[node]; at += warp_lanes) {
    sum.add(slots.weight(by_source[at]));
  }
  const double total = LaneGroup(warp_lanes).reduce(sum.value);
  if (lane == 0) sums[node] = total;
}

struct PlaceNode {
  EdgeList edges;
  const Index* order;
  const Index* in_degrees;
  OutWeights out;
  NodeId* row_of_node;
  NodeId* node_of_row;
  Index* offsets;
  double* shares;
  FaultSink faults;

  __device__ void operator()(Index row) const {
    const Index node = order[row];
    row_of_node[node] = static_cast<NodeId>(row);
    node_of_row[row] = static_cast<NodeId>(node);
    shares[row] = edges.share_of(out(node), node, faults);
    offsets[row + 1] = in_degrees[node];
    if (row == 0) offsets[0] = 0;
  }
};

struct KeyByRows {
  EdgeSlots slots;
  const NodeId* row_of_node;
  Index nodes;
  int source_bits;
  Key* keys;

  __device__ void operator()(Index slot) const {
    const auto row = [&](Index node) { return static_cast<Key>(node < nodes ? row_of_node[node] : node); };
    keys[slot] = slots.is_gap(slot) ? last_key : row(slots.target(slot)) << source_bits | row(slots.source(slot));
  }
};

struct PlaceEdge {
  EdgeSlots slots;
  const Key* keys;
  int source_bits;
  const Index* order;
  const double* out_weights;
  NodeId* sources;
  double* probabilities;

  __device__ void operator()(Index at) const {
    sources[at] = static_cast<NodeId>(keys[at] & ((Key{1} << source_bits) - 1));
    if (!slots.edges.weights.given()) return;
    probabilities[at] = slots.edges.probability_of(slots.edge(order[at]), out_weights, slots.source(order[at]));
  }
};

}  // namespace

void arrange_edges(Cuda cuda, const EdgeList& edges, const GraphBuffers& graph, FaultSink faults) {
  const EdgeSlots slots{edges};
  const Index nodes = graph.shares.size();
  const bool weighted = edges.weights.given();
  Scratch::Frame frame(cuda.scratch);
  auto* in_degrees = frame.take<Index>(2 * nodes);
  auto* out_degrees = in_degrees + nodes;
  auto* keys = frame.take<Key>(larger(slots.count(), nodes));
  auto* order = frame.take<Index>(weighted ? larger(slots.count(), nodes) : nodes);
  auto* row_of_node = frame.take<NodeId>(nodes);
  double* out_weights = weighted && !edges.as_matrix ? frame.take<double>(nodes) : nullptr;
  // A gap's key has all its bits set, so the widths leave room for one past the last node.
  const auto target_bits = static_cast<int>(std::bit_width(static_cast<Key>(nodes)));
  const auto source_bits = static_cast<int>(std::bit_width(static_cast<Key>(nodes + edges.ghosts)));

  set_zero(cuda, in_degrees, 2 * nodes);
  for_each_index(cuda, slots.count(), CountDegrees{slots, in_degrees, out_degrees});
  if (out_weights != nullptr) {
    constexpr unsigned threads = 256;
    for_each_index(cuda, slots.count(), KeyBySource{slots, keys});
    sort_with_order(cuda, keys, order, slots.count(), source_bits);
    inclusive_sum(cuda, out_degrees, nodes);
    launch(cuda.stream, {blocks_for(nodes * warp_lanes, threads), threads}, sum_out_weights, slots, order, out_degrees,
           nodes, out_weights);
  }

  const OutWeights out{out_degrees, out_weights};
  for_each_index(cuda, nodes, KeyByDegree{.edges = edges, .in_degrees = in_degrees, .out = out, .keys = keys});
  sort_with_order(cuda, keys, order, nodes);
  for_each_index(cuda, nodes,
                 PlaceNode{.edges = edges,
                           .order = order,
                           .in_degrees = in_degrees,
                           .out = out,
                           .row_of_node = row_of_node,
                           .node_of_row = graph.node_of_row.data,
                           .offsets = graph.offsets.data,
                           .shares = graph.shares.data,
                           .faults = faults});
  inclusive_sum(cuda, graph.offsets.data, nodes + 1);
  if (graph.sources.size() == 0) return;

  for_each_index(
      cuda, slots.count(),
      KeyByRows{.slots = slots, .row_of_node = row_of_node, .nodes = nodes, .source_bits = source_bits, .keys = keys});
  if (weighted) {
    sort_with_order(cuda, keys, order, slots.count(), target_bits + source_bits);
  } else {
    sort(cuda, keys, slots.count(), target_bits + source_bits);
  }
  for_each_index(cuda, graph.sources.size(),
                 PlaceEdge{.slots = slots,
                           .keys = keys,
                           .source_bits = source_bits,
                           .order = order,
                           .out_weights = out_weights,
                           .sources = graph.sources.data,
                           .probabilities = graph.probabilities.data});
}

}  // namespace incerta::inline graph

namespace incerta {

template void reduce_indices(Cuda, Index, const CheckEdge&, EdgeStats*);
template void for_each_index(Cuda, Index, const CheckOffset&, Index);
template void for_each_index(Cuda, Index, const FindRows&, Index);

}  // namespace incerta
