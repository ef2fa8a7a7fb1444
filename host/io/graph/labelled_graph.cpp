#include <algorithm>

#include "host/io/file/reading.hpp"
#include "host/io/graph/edge_file.hpp"
#include "host/io/graph/graph_file.hpp"
#include "incerta/array.hpp"
#include "incerta/io/graph.hpp"

namespace incerta::io {
namespace {

void require_as_converted(const std::string& path, const EdgeOptions& options, const StoredGraph& graph) {
  const bool is_weighted = graph.arrays.probabilities.size() > 0;
  if (options.weighted.value_or(is_weighted) == is_weighted &&
      options.undirected.value_or(graph.undirected) == graph.undirected &&
      (options.source + options.target + options.weight).empty())
    return;
  refuse(path, "was converted as {} and {}, and its edges cannot be read another way",
         graph.undirected ? "undirected" : "directed", is_weighted ? "weighted" : "unweighted");
}

// All three views are on the host.
Graph graph_of_nodes(Context& ctx, const View<const Handle>& sources, const View<const Handle>& targets,
                     GraphOptions options) {
  const OnDevice<1> weights(ctx, options.weights);
  options.weights = *weights;
  return Graph::from_edges(ctx, *OnDevice<1>(ctx, sources), *OnDevice<1>(ctx, targets), options);
}

template <class Id>
LabelledGraph number_and_build(Context& ctx, std::span<const Id> sources, std::span<const Id> targets,
                               GraphOptions options) {
  if (sources.size() != targets.size() || sources.empty())
    refuse_option("targets", "there must be one for each of one or more sources");
  constexpr std::size_t ids_at_once = 1 << 20;
  IdTable table;
  const auto handles_of = [&](std::span<const Id> ids) {
    std::vector<Handle> handles(ids.size());
    for (std::size_t first = 0; first < ids.size(); first += ids_at_once) {
      const std::size_t count = std::min(ids_at_once, ids.size() - first);
      table.add(ids.subspan(first, count), std::span(handles).subspan(first, count));
    }
    return handles;
  };
  std::vector<Handle> from = handles_of(sources);
  std::vector<Handle> to = handles_of(targets);
  NodeIds ids = table.finish({from, to}, ctx.host_threads());
  options.nodes = ids.size();
  return {graph_of_nodes(ctx, view(from), view(to), options), std::move(ids), options.undirected};
}

}  // namespace

struct GraphFiles::Parts {
  /// Null for one process.
  Communicator* communicator;
  /// `stored.arrays` is filled only if the file was a saved graph.
  StoredGraph stored{};
  std::optional<EdgeFile> edges{};
  Index edge_count = 0;

  Parts(Communicator* ranks, const std::vector<std::string>& paths, const EdgeOptions& options,
        const ReadOptions& reading)
      : communicator(ranks != nullptr && ranks->size() > 1 ? ranks : nullptr) {
    if (paths.empty()) refuse_option("paths", "there are none");
    if (const auto saved = std::ranges::find_if(paths, is_graph_file); saved != paths.end()) {
      if (paths.size() > 1) refuse(*saved, "is a converted graph, which cannot be one of several parts");
      if (communicator != nullptr)
        refuse(*saved, "is a converted graph, which is laid out for one process; give its edge list");
      stored = open_graph_file(*saved, reading.thread_count());
      require_as_converted(*saved, options, stored);
      edge_count = stored.arrays.sources.size();
      return;
    }
    if (options.source == "0" || options.target == "0" || options.weight == "0")
      refuse("column 0", "columns count from 1");
    Communicator alone;
    edges = read_edges(paths, {options}, {reading, communicator != nullptr ? communicator : &alone});
    stored.ids = edges->ids;
    stored.undirected = edges->undirected;
    edge_count = edges->sources.size();
  }

  Graph build(Context& ctx) {
    if (stored.arrays.offsets.size() > 0) return Graph::from_arrays(ctx, stored.arrays, stored.ids.owner);
    if (!edges) refuse_usage("the graph has been built, and its edges freed");
    GraphOptions options{.nodes = stored.ids.size(), .undirected = stored.undirected};
    if (edges->weights.size() > 0) options.weights = edges->weights.view();
    if (communicator != nullptr) {
      return Graph::from_shares(ctx, *communicator, edges->sources.view(), edges->targets.view(), options,
                                [&] { edges.reset(); });
    }
    Graph graph = graph_of_nodes(ctx, edges->sources.view(), edges->targets.view(), options);
    if (ctx.backend() == Backend::cpu) edges.reset();
    return graph;
  }
};

GraphFiles::GraphFiles(const std::vector<std::string>& paths, const EdgeOptions& options, const ReadOptions& reading)
    : parts_(std::make_unique<Parts>(nullptr, paths, options, reading)) {}

GraphFiles::GraphFiles(Communicator& communicator, const std::vector<std::string>& paths, const EdgeOptions& options,
                       const ReadOptions& reading) {
  communicator.together([&] { parts_ = std::make_unique<Parts>(&communicator, paths, options, reading); });
}

GraphFiles::GraphFiles(GraphFiles&& other) noexcept = default;
GraphFiles::~GraphFiles() = default;

const NodeIds& GraphFiles::ids() const { return parts_->stored.ids; }
Job GraphFiles::job() const { return {JobKind::graph, static_cast<double>(parts_->edge_count)}; }

LabelledGraph GraphFiles::build(Context& ctx) {
  return {parts_->build(ctx), ids(), parts_->stored.undirected, parts_->communicator};
}

LabelledGraph read_graph(Context& ctx, const std::string& path, const EdgeOptions& options,
                         const ReadOptions& reading) {
  return GraphFiles({path}, options, with_threads_of(ctx, reading)).build(ctx);
}

LabelledGraph graph_from_ids(Context& ctx, std::span<const std::uint64_t> sources,
                             std::span<const std::uint64_t> targets, const GraphOptions& options) {
  return number_and_build(ctx, sources, targets, options);
}

LabelledGraph graph_from_ids(Context& ctx, std::span<const std::int64_t> sources, std::span<const std::int64_t> targets,
                             const GraphOptions& options) {
  const auto is_negative = [](std::int64_t id) { return id < 0; };
  if (std::ranges::none_of(sources, is_negative) && std::ranges::none_of(targets, is_negative)) {
    const auto as_unsigned = [](std::span<const std::int64_t> ids) {
      return std::span(reinterpret_cast<const std::uint64_t*>(ids.data()), ids.size());
    };
    return graph_from_ids(ctx, as_unsigned(sources), as_unsigned(targets), options);
  }
  const auto as_text = [](std::span<const std::int64_t> ids) {
    std::vector<std::string> words(ids.size());
    std::ranges::transform(ids, words.begin(), [](std::int64_t id) { return std::to_string(id); });
    return words;
  };
  return graph_from_ids(ctx, as_text(sources), as_text(targets), options);
}

LabelledGraph graph_from_ids(Context& ctx, std::span<const std::string> sources, std::span<const std::string> targets,
                             const GraphOptions& options) {
  const std::vector<std::string_view> from(sources.begin(), sources.end());
  const std::vector<std::string_view> to(targets.begin(), targets.end());
  if (std::ranges::count(from, "") + std::ranges::count(to, "") > 0) refuse_option("sources", "an id is empty");
  return number_and_build<std::string_view>(ctx, from, to, options);
}

void save_graph(Context& ctx, const LabelledGraph& graph, OutputFile& file) {
  const GraphArrays built = graph.arrays();
  if (graph.ids.size() != graph.nodes()) refuse_option("graph", "needs an id for each node");
  const auto write = [&](const GraphArrays& arrays) {
    write_graph_file({arrays, graph.ids, graph.undirected}, ctx.host_threads(), file);
  };
  if (built.offsets.device == host) return write(built);
  const auto offsets = download(ctx, built.offsets);
  const auto sources = download(ctx, built.sources);
  const auto probabilities = download(ctx, built.probabilities);
  const auto shares = download(ctx, built.shares);
  const auto node_of_row = download(ctx, built.node_of_row);
  write({.offsets = view(offsets),
         .sources = view(sources),
         .probabilities = view(probabilities),
         .shares = view(shares),
         .node_of_row = view(node_of_row)});
}

void save_graph(Context& ctx, const LabelledGraph& graph, const std::string& path) {
  OutputFile file(path);
  save_graph(ctx, graph, file);
  file.commit();
}

}  // namespace incerta::io
