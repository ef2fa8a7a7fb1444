#include "host/graph/graph.hpp"

#include <utility>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "host/core/memory/machine_limits.hpp"
#include "host/graph/graph_cache.hpp"
#include "host/graph/halo.hpp"
#include "kernels/core/memory.hpp"
#include "kernels/core/reduce.hpp"

namespace incerta::inline graph {
namespace {

Index core_rows_of(Context& ctx, const GraphArrays& arrays) {
  if (has_layout_1_tiles(arrays)) return arrays.shares.size();
  return dispatch(ctx, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    auto* rows = frame.take<CoreRows>(1);
    reduce_indices(backend, arrays.shares.size(), CountCoreRows{arrays.offsets.data, arrays.shares.data}, rows);
    return read_back(backend, rows).count;
  });
}

Graph::Storage with_bands(Context& ctx, const GraphArrays& arrays, std::shared_ptr<const void> owner,
                          Index ghosts = 0) {
  Graph::Storage graph{arrays, std::move(owner), {}, {}};
  if (!graph.weighted()) graph.probabilities = {};
  graph.cache = std::make_shared<GraphCache>();
  find_bands(ctx, graph, core_rows_of(ctx, arrays), ghosts);
  return graph;
}

GraphArrays arrays_of(const GraphBuffers& buffers) {
  return {.offsets = buffers.offsets,
          .sources = buffers.sources,
          .probabilities = buffers.probabilities,
          .shares = buffers.shares,
          .node_of_row = buffers.node_of_row,
          .segment_ends = buffers.segment_ends};
}

// The graph in `buffers`, in the form that the context's back end sweeps.
Graph::Storage prepare_for_sweeps(Context& ctx, const std::shared_ptr<GraphBuffers>& buffers, Index ghosts = 0) {
  Graph::Storage graph = with_bands(ctx, arrays_of(*buffers), buffers, ghosts);
  if (ctx.backend() == Backend::cuda || graph.segment_ends.size() > 0) return graph;
  const EdgeTiles tiles(graph_view(graph));
  buffers->segment_ends = Array<std::int32_t>(ctx, {1 + tiles.count() * tiles.segments()});
  graph.segment_ends = buffers->segment_ends;
  Scratch temporary(ctx.allocator(), Scratch::Growth::none);
  const TileRun all{
      {0, tiles.count()}, buffers->sources.data, graph.weighted() ? buffers->probabilities.data : nullptr};
  tile_edges_of(with_scratch(host_backend(ctx), temporary), tiles, all, buffers->segment_ends.data);
  return graph;
}

// Runs `build`, which takes `bytes` on the context's device, or says what it would have taken.
template <class Build>
auto within_memory(Context& ctx, Index nodes, Index edges, double bytes, const Build& build) {
  const std::string what = "a graph of " + std::to_string(nodes) + " nodes and " + std::to_string(edges) + " edges";
  if (ctx.backend() == Backend::cpu) require_host_memory(what, bytes);
  try {
    return build();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
    throw Error(error.code(), error.cause() + "; " + needs_memory(what, bytes));
  }
}

double bytes_kept(Index nodes, Index edges, bool weighted) {
  constexpr double per_node = sizeof(Index) + sizeof(double) + sizeof(NodeId);
  const double per_edge = sizeof(NodeId) + (weighted ? sizeof(double) : 0);
  return per_node * static_cast<double>(nodes) + per_edge * static_cast<double>(edges);
}

void require_valid_arrays(Context& ctx, const GraphArrays& arrays) {
  const bool tiled = arrays.segment_ends.size() > 0;
  const Index core_rows = core_rows_of(ctx, arrays);
  const FaultCheck check(ctx, Checks::immediate);
  dispatch(ctx, [&](auto backend) {
    for_each_index(backend, arrays.shares.size(), CheckRow{arrays, core_rows, check.sink()});
    for_each_index(backend, arrays.probabilities.size(), CheckProbability{arrays.probabilities.data, check.sink()});
    if (!tiled) for_each_index(backend, arrays.sources.size(), CheckSource{arrays, check.sink()});
  });
  check.verify();
  if (!tiled) return;
  const Graph::Storage graph = with_bands(ctx, arrays, nullptr);
  const bool has_layout = !has_layout_1_tiles(arrays);
  require(!has_layout || arrays.segment_ends(0) == -GraphArrays::layout,
          "the arrays are of a later layout, or damaged");
  const EdgeTiles tiles(graph_view(graph));
  require_shape("segment_ends", arrays.segment_ends.shape.along,
                Shape<1>{(has_layout ? 1 : 0) + tiles.count() * tiles.segments()}.along);
  check_tiles(host_backend(ctx), graph, check.sink());
  check.verify();
}

// Copies of the arrays on the context's device. Tiles are undone for a GPU.
GraphBuffers copies_of(Context& ctx, GraphArrays arrays) {
  EdgesByRow by_row;
  if (ctx.backend() == Backend::cuda && arrays.segment_ends.size() > 0) {
    Context& cpu = host_context(ctx);
    require_device(cpu, "a graph in tiles", arrays.segment_ends.device);
    require_valid_arrays(cpu, arrays);
    by_row = edges_by_row(cpu, with_bands(cpu, arrays, nullptr));
    arrays = {.offsets = arrays.offsets,
              .sources = by_row.sources,
              .probabilities = by_row.probabilities,
              .shares = arrays.shares,
              .node_of_row = arrays.node_of_row};
  }
  return {.offsets = upload(ctx, arrays.offsets),
          .sources = upload(ctx, arrays.sources),
          .probabilities = upload(ctx, arrays.probabilities),
          .shares = upload(ctx, arrays.shares),
          .node_of_row = upload(ctx, arrays.node_of_row),
          .segment_ends = upload(ctx, arrays.segment_ends)};
}

}  // namespace

void find_bands(Context& ctx, Graph::Storage& graph, Index core_rows, Index ghosts) {
  dispatch(ctx, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    auto* bands = frame.take<Bands>(1);
    for_each_index(backend, band_count + 1,
                   FindBand{.offsets = graph.offsets.data,
                            .nodes = graph.offsets.size() - 1,
                            .core_rows = core_rows,
                            .ghosts = ghosts,
                            .bands = bands});
    graph.bands = read_back(backend, bands);
    graph.row_of_chunk = Array<NodeId>(ctx, {graph.bands.chunks()});
    for_each_index(backend, graph.bands.chunks(),
                   FindChunkRow{graph.offsets.data, graph.bands.long_rows(), graph.row_of_chunk.data});
    wait(backend);
  });
}

EdgesByRow edges_by_row(Context& cpu, const Graph::Storage& graph) {
  EdgesByRow edges{{cpu, graph.sources.shape}, {cpu, graph.probabilities.shape}};
  const FaultCheck check(cpu, Checks::immediate);
  untile_edges_of(host_backend(cpu), graph, edges, check.sink());
  check.verify();
  return edges;
}

Graph::Storage build_graph(Context& ctx, const EdgeList& list, Index stated_nodes) {
  Scratch temporary(ctx.allocator(), Scratch::Growth::none);
  const FaultCheck check(ctx, Checks::immediate);
  const EdgeStats stats = dispatch(ctx, [&](auto backend) {
    Scratch::Frame frame(temporary);
    auto* on_device = frame.take<EdgeStats>(1);
    const CheckEdge term{list, stated_nodes > 0 ? stated_nodes + list.ghosts : most_nodes, check.sink()};
    reduce_indices(with_scratch(backend, temporary), list.size(), term, on_device);
    return read_back(backend, on_device);
  });
  check.verify();
  const Index nodes = larger(stated_nodes, stats.nodes - list.ghosts);
  const Index edges = list.undirected ? 2 * list.size() - stats.self_loops : list.size();
  const bool weighted = list.weights.given();
  require(nodes > 0, "the graph has no nodes");

  return within_memory(ctx, nodes, edges, Graph::bytes_to_build(ctx.backend(), nodes, edges, weighted), [&] {
    const auto buffers = std::make_shared<GraphBuffers>(GraphBuffers{.offsets = {ctx, {nodes + 1}},
                                                                     .sources = {ctx, {edges}},
                                                                     .probabilities = {ctx, {weighted ? edges : 0}},
                                                                     .shares = {ctx, {nodes}},
                                                                     .node_of_row = {ctx, {nodes}}});
    dispatch(ctx, [&](auto backend) { arrange_edges(with_scratch(backend, temporary), list, *buffers, check.sink()); });
    check.verify();
    return prepare_for_sweeps(ctx, buffers, list.ghosts);
  });
}

Array<NodeId> rows_of_entries(Context& ctx, const Input<1>& offsets, Index entries) {
  require_input(ctx, "offsets", offsets, offsets.shape, Holds::integers);
  require_between("the number of offsets", offsets.size(), 2, most_nodes + 1);
  const FaultCheck check(ctx, Checks::immediate);
  return dispatch(ctx, [&](auto backend) {
    for_each_index(backend, offsets.size(), CheckOffset{offsets, entries, check.sink()});
    check.verify();
    Array<NodeId> rows(ctx, {entries});
    for_each_index(backend, ceil_div(entries, FindRows::run), FindRows{offsets, entries, rows.data});
    return rows;
  });
}

}  // namespace incerta::inline graph

namespace incerta {

Graph::Graph(std::shared_ptr<const Storage> storage) : storage_(std::move(storage)) {}

Graph Graph::from_edges(Context& ctx, const Input<1>& sources, const Input<1>& targets, const GraphOptions& options) {
  require_input(ctx, "sources", sources, sources.shape, Holds::integers);
  require_input(ctx, "targets", targets, sources.shape, Holds::integers);
  require_optional_input(ctx, "weights", options.weights, sources.shape);
  require_between("nodes", options.nodes, 0, most_nodes);

  EdgeList edges{.sources = sources, .targets = targets, .weights = options.weights, .undirected = options.undirected};
  if (options.reversed) std::swap(edges.sources, edges.targets);
  return Graph(std::make_shared<Storage>(build_graph(ctx, edges, options.nodes)));
}

Graph Graph::from_csr(Context& ctx, const Input<1>& offsets, const Input<1>& targets, const GraphOptions& options) {
  require_input(ctx, "targets", targets, targets.shape, Holds::integers);
  const Array<NodeId> sources = rows_of_entries(ctx, offsets, targets.size());
  GraphOptions square = options;
  if (square.nodes == 0) square.nodes = offsets.size() - 1;
  require(square.nodes >= offsets.size() - 1, "there are more rows than nodes");
  return from_edges(ctx, sources, targets, square);
}

Graph Graph::from_arrays(Context& ctx, const GraphArrays& arrays, std::shared_ptr<const void> owner) {
  const Index nodes = arrays.shares.size();
  const Index edges = arrays.sources.size();
  const bool weighted = arrays.probabilities.size() != 0;
  require_between("nodes", nodes, 1, most_nodes);
  bool in_place = owner != nullptr && (arrays.segment_ends.size() > 0) == (ctx.backend() == Backend::cpu);
  const auto require_array = [&](const char* name, const auto& array, Index size) {
    require_shape(name, array.shape.along, Shape<1>{size}.along);
    require(size == 0 || (size > 0 && array.data != nullptr && is_contiguous(array)), "each array must be contiguous");
    if (size > 0 && array.device != arrays.offsets.device)
      throw Error(ErrorCode::wrong_device, "the arrays are on different devices");
    in_place = in_place && (size == 0 || array.device == ctx.device());
  };
  require_array("offsets", arrays.offsets, nodes + 1);
  require_array("sources", arrays.sources, edges);
  require_array("probabilities", arrays.probabilities, weighted ? edges : 0);
  require_array("shares", arrays.shares, nodes);
  require_array("node_of_row", arrays.node_of_row, nodes);
  require_array("segment_ends", arrays.segment_ends, arrays.segment_ends.size());

  if (in_place) {
    require_valid_arrays(ctx, arrays);
    return Graph(std::make_shared<Storage>(with_bands(ctx, arrays, std::move(owner))));
  }
  return within_memory(ctx, nodes, edges, bytes_kept(nodes, edges, weighted), [&] {
    const auto copies = std::make_shared<GraphBuffers>(copies_of(ctx, arrays));
    require_valid_arrays(ctx, arrays_of(*copies));
    return Graph(std::make_shared<Storage>(prepare_for_sweeps(ctx, copies)));
  });
}

double Graph::bytes_to_build(Backend backend, Index nodes, Index edges, bool weighted) {
  const double per_node = backend == Backend::cpu ? 44 : 52;
  const double per_edge = (backend == Backend::cpu ? 1 : 16) * (weighted ? 2 : 1);
  constexpr double least_workers = 2;
  const double for_tiles = backend == Backend::cpu ? least_workers * bytes_to_tile(edges, weighted) : 0;
  return bytes_kept(nodes, edges, weighted) + for_tiles + per_node * static_cast<double>(nodes) +
         per_edge * static_cast<double>(edges);
}

Index Graph::nodes() const { return storage_->partition ? storage_->partition->nodes.count : storage_->nodes(); }
Index Graph::first_node() const { return storage_->partition ? storage_->partition->nodes.first : 0; }
Index Graph::edges() const { return storage_->edges(); }
GraphArrays Graph::arrays() const {
  require(!storage_->partition, "a graph that ranks share cannot be stored");
  return *storage_;
}

}  // namespace incerta
