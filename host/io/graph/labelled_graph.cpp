#include <algorithm>
#include <numeric>

#include "host/core/memory/memory_budget.hpp"
#include "host/io/file/reading.hpp"
#include "host/io/graph/edge_file.hpp"
#include "host/io/graph/graph_file.hpp"
#include "host/io/graph/shared_ids.hpp"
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

// Frees the ids and the edges as early as it can, and returns the number of directed edges.
Index write_out_of_core(Context& ctx, std::optional<EdgeFile>& edges, NodeIds ids, const SpillOptions& spilling,
                        OutputFile& file) {
  const EdgeStream stream{.nodes = ids.size(),
                          .read =
                              [&](const EdgeVisitor& visit) {
                                edges->for_each_part([&](const EdgeSpans& part) {
                                  visit(view(part.sources), view(part.targets), view(part.weights));
                                });
                              },
                          .weighted = edges->has_weights(),
                          .undirected = edges->undirected,
                          .when_read = [&] { edges.reset(); }};
  edges->spill(spilling.spill_folder);
  SpillFile numbers(spilling.spill_folder);
  SpillFile text(spilling.spill_folder);
  numbers.append(ids.numbers);
  text.append(std::span(ids.text));
  ids = {};

  GraphFileWriter writer(file, stream.undirected);
  const Index count = stream_graph_arrays(
      ctx, stream, [&](int member, auto piece) { writer.append(member, piece); }, spilling);
  numbers.for_each_piece([&](auto piece) { writer.append(id_numbers_section, piece); });
  text.for_each_piece([&](auto piece) { writer.append(id_text_section, piece); });
  writer.finish();
  return count;
}

}  // namespace

struct GraphFiles::Parts {
  /// Null for one process.
  Communicator* communicator;
  int threads;
  /// `stored.arrays` is filled only if the file was a saved graph.
  StoredGraph stored{};
  std::optional<EdgeFile> edges{};
  Index node_count = 0;
  Index edge_count = 0;
  bool weighted = false;

  Parts(Communicator* ranks, const std::vector<std::string>& paths, const EdgeOptions& options,
        const ReadOptions& reading, const SpillOptions* spilling = nullptr)
      : communicator(ranks != nullptr && ranks->size() > 1 ? ranks : nullptr), threads(reading.thread_count()) {
    if (paths.empty()) refuse_option("paths", "there are none");
    if (const auto saved = std::ranges::find_if(paths, is_graph_file); saved != paths.end()) {
      if (paths.size() > 1) refuse(*saved, "is a converted graph, which cannot be one of several parts");
      stored = open_graph_file(*saved, threads);
      require_as_converted(*saved, options, stored);
      node_count = stored.ids.size();
      edge_count = stored.arrays.sources.size();
      weighted = stored.arrays.probabilities.size() > 0;
      return;
    }
    if (options.source == "0" || options.target == "0" || options.weight == "0")
      refuse("column 0", "columns count from 1");
    Communicator alone;
    edges = read_edges(paths, {options}, {reading, communicator != nullptr ? communicator : &alone, spilling});
    stored.ids = std::exchange(edges->ids, {});
    stored.undirected = edges->undirected;
    node_count = ranks_of(stored.ids).sum(stored.ids.size());
    edge_count = edges->size();
    weighted = edges->has_weights();
  }

  [[nodiscard]] bool is_saved() const { return stored.arrays.offsets.size() > 0; }

  [[nodiscard]] double bytes_to_build(Backend backend) const {
    const double listed =
        static_cast<double>(edge_count) * static_cast<double>(2 * sizeof(Handle) + (weighted ? sizeof(double) : 0));
    return listed + Graph::bytes_to_build(backend, node_count, edge_count * (stored.undirected ? 2 : 1), weighted);
  }

  Graph build(Context& ctx) {
    if (is_saved() && communicator == nullptr) return Graph::from_arrays(ctx, stored.arrays, stored.ids.owner);
    if (is_saved()) {
      Context cpu = Context::cpu({.threads = threads});
      return Graph::from_whole(ctx, *communicator, Graph::from_arrays(cpu, stored.arrays, stored.ids.owner));
    }
    if (!edges) refuse_usage("the graph has been built, and its edges freed");
    GraphOptions options{.nodes = node_count, .undirected = stored.undirected};
    if (weighted) options.weights = edges->weights.view();
    if (communicator != nullptr) {
      return Graph::from_shares(ctx, *communicator, edges->sources.view(), edges->targets.view(), options,
                                [&] { edges.reset(); });
    }
    Graph graph = graph_of_nodes(ctx, edges->sources.view(), edges->targets.view(), options);
    if (ctx.backend() == Backend::cpu) edges.reset();
    return graph;
  }

  LabelledGraph build_labelled(Context& ctx) {
    const Graph graph = build(ctx);
    if (communicator == nullptr) return {graph, stored.ids, stored.undirected};
    std::vector<std::int32_t> own_nodes(graph.nodes());
    std::iota(own_nodes.begin(), own_nodes.end(), graph.first_node());
    NodeIds own = ids_of(stored.ids, own_nodes);
    own.communicator = communicator;
    stored = {.arrays = {}, .ids = {}, .undirected = stored.undirected};
    return {graph, own, stored.undirected};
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

Job GraphFiles::job() const {
  const double shares = parts_->communicator != nullptr ? parts_->communicator->size() : 1;
  const auto edges = static_cast<double>(parts_->edge_count) / (parts_->is_saved() ? shares : 1);
  // A saved graph needs no sort, and so only its arrays, which the CPU's figure also comes to.
  const double bytes =
      parts_->is_saved() ? Graph::bytes_to_build(Backend::cpu, parts_->node_count, parts_->edge_count, parts_->weighted)
                         : parts_->bytes_to_build(Backend::cuda);
  return {.kind = JobKind::graph, .size = edges, .bytes = shares > 1 ? 0 : bytes};
}

LabelledGraph GraphFiles::build(Context& ctx) {
  if (parts_->communicator == nullptr) return parts_->build_labelled(ctx);
  std::optional<LabelledGraph> graph;
  parts_->communicator->together([&] { graph = parts_->build_labelled(ctx); });
  return graph.value();
}

GraphSize convert_graph(Context& ctx, const std::vector<std::string>& paths, const std::string& output,
                        const EdgeOptions& options, SpillOptions spilling, const ReadOptions& reading) {
  OutputFile file(output);
  const std::string destination = follow_links(output);
  if (const auto type = type_of_path(destination);
      spilling.spill_folder.empty() && !is_standard_output(output) &&
      (type == std::filesystem::file_type::regular || type == std::filesystem::file_type::not_found))
    spilling.spill_folder = std::filesystem::path(destination).parent_path();
  const double memory = host_memory_within(spilling.memory);
  GraphFiles::Parts parts(nullptr, paths, options, with_threads_of(ctx, reading), &spilling);
  reading.enter(Phase::prepare);
  GraphSize size{parts.node_count, parts.edge_count};
  const NodeIds& ids = parts.stored.ids;
  const auto id_bytes = static_cast<double>(ids.numbers.size_bytes() + ids.text.size());
  if (parts.is_saved()) {
    write_graph_file(parts.stored, file);
  } else if (parts.edges->is_spilled() || id_bytes + parts.bytes_to_build(Backend::cpu) > memory) {
    size.edges = write_out_of_core(ctx, parts.edges, std::exchange(parts.stored.ids, {}), spilling, file);
  } else {
    // A file in the CPU's form opens in place there, which a graph too large for a GPU needs.
    Context cpu = Context::cpu({.threads = parts.threads});
    Context& builder = ctx.backend() == Backend::cpu ? ctx : cpu;
    const LabelledGraph graph = parts.build_labelled(builder);
    reading.enter(Phase::write);
    save_graph(builder, graph, file);
    size.edges = graph.edges();
  }
  reading.enter(Phase::write);
  file.commit();
  return size;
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
  const auto write = [&](const GraphArrays& arrays) { write_graph_file({arrays, graph.ids, graph.undirected}, file); };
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
