#include "kernels/markov/graph.hpp"

#include <utility>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "kernels/core/memory.hpp"
#include "kernels/core/reduce.hpp"

namespace incerta {
namespace {

template <class Backend>
Graph::Storage build(Context& ctx, Backend backend, const EdgeList& edges, Index stated_nodes) {
  const FaultCheck check(ctx, Checks::immediate);
  Scratch::Frame frame(backend.scratch);
  auto* surveyed = frame.take<EdgeSurvey>(1);
  reduce_indices(backend, edges.size(), SurveyEdge{edges, stated_nodes > 0 ? stated_nodes : most_nodes, check.sink()},
                 surveyed);
  check.verify();
  const EdgeSurvey survey = read_back(backend, surveyed);

  Graph::Storage graph;
  graph.nodes = larger(stated_nodes, survey.nodes);
  graph.edges = edges.undirected ? 2 * edges.size() - survey.self_loops : edges.size();
  require(graph.nodes > 0, "the graph has no nodes");
  graph.offsets = Array<Index>(ctx, {graph.nodes + 1});
  graph.sources = Array<NodeId>(ctx, {graph.edges});
  if (edges.weights.given()) graph.probabilities = Array<double>(ctx, {graph.edges});
  graph.shares = Array<double>(ctx, {graph.nodes});
  graph.node_of_row = Array<NodeId>(ctx, {graph.nodes});
  arrange_edges(backend, edges, graph, check.sink());

  auto* bands = frame.take<Bands>(1);
  for_each_index(backend, band_count + 1, FindBand{graph.offsets.data, graph.nodes, bands});
  graph.bands = read_back(backend, bands);
  graph.row_of_chunk = Array<NodeId>(ctx, {graph.bands.chunks()});
  for_each_index(backend, graph.bands.chunks(),
                 FindChunkRow{graph.offsets.data, graph.bands.long_rows(), graph.row_of_chunk.data});
  check.verify();
  return graph;
}

}  // namespace

Graph::Graph(std::shared_ptr<const Storage> storage) : storage_(std::move(storage)) {}

Graph Graph::from_edges(Context& ctx, const Input<1>& sources, const Input<1>& targets, const GraphOptions& options) {
  require_input(ctx, "sources", sources, sources.shape, Holds::integers);
  require_input(ctx, "targets", targets, sources.shape, Holds::integers);
  require_optional_input(ctx, "weights", options.weights, sources.shape);
  require_between("nodes", options.nodes, 0, most_nodes);

  const EdgeList edges{sources, targets, options.weights, options.undirected};
  Scratch temporary(ctx.allocator(), Scratch::Growth::none);
  return Graph(std::make_shared<Storage>(
      dispatch(ctx, [&](auto backend) { return build(ctx, with_scratch(backend, temporary), edges, options.nodes); })));
}

Index Graph::nodes() const { return storage_->nodes; }
Index Graph::edges() const { return storage_->edges; }

}  // namespace incerta
