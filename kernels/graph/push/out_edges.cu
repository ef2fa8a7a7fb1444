// One stable radix sort of the edges, on as many bits as a source has.

#include "kernels/graph/push/out_edges.hpp"

#include <bit>

#include "kernels/core/cuda/for_each.cuh"
#include "kernels/core/sort_scan.hpp"

namespace incerta::inline graph {
namespace {

// The target rides above the bits that are sorted.
constexpr int target_shift = 32;

struct KeyEdge {
  GraphView graph;
  std::uint64_t* keys;

  __device__ void operator()(Index edge) const {
    const Index target = first_failing(graph.bands.rows(), [&](Index row) { return graph.offsets[row + 1] <= edge; });
    keys[edge] = static_cast<std::uint64_t>(target << target_shift | graph.sources[edge]);
  }
};

struct PlaceOutEdge {
  const std::uint64_t* keys;
  const Index* order;
  const double* probabilities;
  NodeId* targets;
  double* placed;

  __device__ void operator()(Index slot) const {
    targets[slot] = static_cast<NodeId>(keys[slot] >> target_shift);
    if (probabilities != nullptr) placed[slot] = probabilities[order[slot]];
  }
};

struct FindOutOffset {
  const std::uint64_t* keys;
  Index edges;
  Index* offsets;

  __device__ void operator()(Index row) const {
    offsets[row] = first_failing(edges, [&](Index slot) { return static_cast<std::uint32_t>(keys[slot]) < row; });
  }
};

}  // namespace

void transpose_edges(Cuda cuda, const Graph::Storage& graph, const OutEdges& out) {
  const auto source_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(graph.nodes())));
  Scratch::Frame frame(cuda.scratch);
  auto* keys = frame.take<std::uint64_t>(graph.edges());
  Index* order = graph.weighted() ? frame.take<Index>(graph.edges()) : nullptr;
  for_each_index(cuda, graph.edges(), KeyEdge{graph_view(graph), keys});
  if (graph.weighted()) {
    sort_with_order(cuda, keys, order, graph.edges(), source_bits);
  } else {
    sort(cuda, keys, graph.edges(), source_bits);
  }
  for_each_index(cuda, graph.edges(),
                 PlaceOutEdge{.keys = keys,
                              .order = order,
                              .probabilities = graph.probabilities.data,
                              .targets = out.targets.data,
                              .placed = out.probabilities.data});
  for_each_index(cuda, graph.nodes() + 1, FindOutOffset{keys, graph.edges(), out.offsets.data});
}

}  // namespace incerta::inline graph

namespace incerta {

template void for_each_index(Cuda, Index, const FindRowOfNode&, Index);

}  // namespace incerta
