// Builds each rank's partition of a graph from any division of the edges among ranks. The edges are routed twice, in
// rounds: once to learn the sizes and the ghosts, and once to be kept, so that they are never held with 64-bit ids.

#include <bit>

#include "host/core/arguments.hpp"
#include "host/core/fault_check.hpp"
#include "host/core/memory/machine_limits.hpp"
#include "host/graph/graph.hpp"
#include "host/graph/halo.hpp"
#include "host/graph/partitioner.hpp"

namespace incerta {
namespace {

struct RoutedEdge {
  Index source;
  Index target;
  double weight;
};

template <class T>
std::vector<std::span<const T>> parts_of(const std::vector<T>& values, const std::vector<Index>& firsts,
                                         Index offset = 0) {
  std::vector<std::span<const T>> parts;
  for (std::size_t rank = 0; rank + 1 < firsts.size(); ++rank)
    parts.emplace_back(values.data() + offset + firsts[rank], firsts[rank + 1] - firsts[rank]);
  return parts;
}

// Calls `take` with each edge that this rank is to hold, in an order that depends only on the ranks' edges.
template <class Take>
void route_edges(Communicator& communicator, const EdgeList& edges, const Partitioner& partitioner, const Take& take) {
  constexpr Index edges_per_round = Index{1} << 17;
  std::vector<std::vector<RoutedEdge>> outgoing(communicator.size());
  for (Index first = 0; communicator.any(first < edges.size()); first += edges_per_round) {
    for (std::vector<RoutedEdge>& list : outgoing) list.clear();
    for (Index edge = first; edge < std::min(first + edges_per_round, edges.size()); ++edge) {
      const RoutedEdge routed{edges.source(edge), edges.target(edge),
                              edges.weights.given() ? load_real(edges.weights, edge) : 1};
      outgoing[partitioner.holder_of(routed.target, edge)].push_back(routed);
      if (edges.undirected && routed.source != routed.target)
        outgoing[partitioner.holder_of(routed.source, edge)].push_back({routed.target, routed.source, routed.weight});
    }
    for (const std::vector<RoutedEdge>& list :
         communicator.deal(std::vector<std::span<const RoutedEdge>>(outgoing.begin(), outgoing.end()))) {
      for (const RoutedEdge& routed : list) take(routed);
    }
  }
}

// Checks this rank's edges, and returns the number of nodes in the whole graph.
Index count_nodes(Communicator& communicator, const EdgeList& edges, Index stated_nodes) {
  constexpr Index most_shared_nodes = Index{1} << 40;
  require_between("nodes", stated_nodes, 0, most_shared_nodes);
  FaultKey fault = no_fault;
  const CheckEdge check_edge{edges, stated_nodes > 0 ? stated_nodes : most_shared_nodes, {&fault, 0, 0}};
  EdgeStats own{stated_nodes, 0};
  for (Index edge = 0; edge < edges.size(); ++edge) own = own + check_edge(edge);
  if (fault != no_fault) throw fault_error(FaultSink::unpack(fault).fault, FaultSink::unpack(fault).indices);
  const Index nodes = communicator.sum(own).nodes;
  require(nodes > 0, "the graph has no nodes");
  require(stated_nodes == 0 || stated_nodes == nodes, "the ranks state different numbers of nodes");
  return nodes;
}

// A rank's ghost nodes: a bit for each node of the whole graph, and the number of set bits before each word.
class GhostSet {
 public:
  explicit GhostSet(Index nodes) {
    constexpr double bytes_per_node = 0.25;  // A word and a count for every 64 nodes.
    require_host_memory("a bit for each node", bytes_per_node * static_cast<double>(nodes));
    bits_.resize(nodes / 64 + 1);
  }

  void add(Index node) { bits_[node / 64] |= std::uint64_t{1} << node % 64; }
  void finish() {
    before_.push_back(0);
    for (const std::uint64_t word : bits_) before_.push_back(before_.back() + std::popcount(word));
  }
  /// The number of ghosts with a lower id than `node`.
  [[nodiscard]] Index place_of(Index node) const {
    return before_[node / 64] + std::popcount(bits_[node / 64] & ((std::uint64_t{1} << node % 64) - 1));
  }
  [[nodiscard]] std::vector<NodeId> ids_within_owners(const Partitioner& partitioner) const {
    std::vector<NodeId> nodes;
    for (Index word = 0; word < std::ssize(bits_); ++word) {
      for (std::uint64_t left = bits_[word]; left != 0; left &= left - 1) {
        const Index node = 64 * word + std::countr_zero(left);
        nodes.push_back(static_cast<NodeId>(node - partitioner.nodes_of(partitioner.owner_of(node)).first));
      }
    }
    return nodes;
  }

 private:
  std::vector<std::uint64_t> bits_;
  std::vector<Index> before_;
};

// A rank's edges in its local numbering: its own nodes, then any spare row, and then its ghosts.
class LocalEdges {
 public:
  LocalEdges(Communicator& communicator, const EdgeList& edges, Index nodes)
      : communicator_(communicator),
        partitioner_(communicator, edges, nodes),
        weighted_(communicator.any(edges.weights.given())) {
    require(edges.size() == 0 || weighted_ == edges.weights.given(), "either all ranks give weights or none does");
    const Range own = partitioner_.nodes_of(communicator.rank());
    partition_ = std::make_shared<GraphPartition>(GraphPartition{&communicator, own, nodes});
    const auto is_own = [own](Index node) { return node >= own.first && node < own.end(); };
    GhostSet ghosts(nodes);
    Index count = 0;
    route_edges(communicator, edges, partitioner_, [&](const RoutedEdge& routed) {
      if (!is_own(routed.source)) ghosts.add(routed.source);
      holds_hub_edges_ = holds_hub_edges_ || !is_own(routed.target);
      ++count;
    });
    ghosts.finish();
    rows_ = own.count + (holds_hub_edges_ || own.count == 0 ? 1 : 0);
    for (int rank = 0; rank < communicator.size(); ++rank)
      partition_->first_ghost.push_back(ghosts.place_of(partitioner_.nodes_of(rank).first));
    partition_->first_ghost.push_back(ghosts.place_of(nodes));
    require(rows_ + partition_->first_ghost.back() <= most_nodes,
            "a rank's nodes and their sources pass 2^31 - 1; use more ranks");

    const double bytes_per_edge = 2 * sizeof(NodeId) + (weighted_ ? sizeof(double) : 0);
    require_host_memory("a rank's edges", bytes_per_edge * static_cast<double>(count));
    sources_.reserve(count);
    targets_.reserve(count);
    weights_.reserve(weighted_ ? count : 0);
    route_edges(communicator, edges, partitioner_, [&](const RoutedEdge& routed) {
      sources_.push_back(static_cast<NodeId>(is_own(routed.source) ? routed.source - own.first
                                                                   : rows_ + ghosts.place_of(routed.source)));
      targets_.push_back(static_cast<NodeId>(is_own(routed.target) ? routed.target - own.first : own.count));
      if (weighted_) weights_.push_back(routed.weight);
    });
    partition_->first_sent.push_back(0);
    const std::vector<NodeId> wanted = ghosts.ids_within_owners(partitioner_);
    for (const std::vector<NodeId>& list : communicator.deal(parts_of(wanted, partition_->first_ghost))) {
      sent_.insert(sent_.end(), list.begin(), list.end());
      partition_->first_sent.push_back(std::ssize(sent_));
    }
  }

  Graph::Storage build(Context& ctx) {
    const Array<double> shares = upload(ctx, view(find_shares()));
    std::vector<Buffer> copies;
    const auto placed = [&]<class T>(const std::vector<T>& values) {
      if (ctx.backend() == Backend::cpu || values.empty())
        return View<const T>(values.data(), {std::ssize(values)}, ctx.device());
      copies.emplace_back(ctx.allocator(), values.size() * sizeof(T));
      const View<T> copied(reinterpret_cast<T*>(copies.back().data()), {std::ssize(values)}, ctx.device());
      copy(ctx, view(values), copied);
      return View<const T>(copied);
    };
    Graph::Storage graph = build_graph(ctx,
                                       {.sources = placed(sources_),
                                        .targets = placed(targets_),
                                        .weights = placed(weights_),
                                        .undirected = false,
                                        .as_matrix = true,
                                        .shares = shares.data,
                                        .ghosts = partition_->first_ghost.back()},
                                       rows_);
    sources_ = std::vector<NodeId>();
    targets_ = std::vector<NodeId>();

    const std::vector<NodeId> node_of_row = download(ctx, graph.node_of_row);
    std::vector<NodeId> row_of_node(rows_);
    for (NodeId row = 0; row < rows_; ++row) row_of_node[node_of_row[row]] = row;
    for (NodeId& node : sent_) node = row_of_node[node];
    partition_->rows.sent = upload(ctx, view(sent_));
    if (rows_ > partition_->nodes.count) partition_->rows.spare = row_of_node.back();
    if (!partition_->helpers.empty()) partition_->rows.hub = row_of_node[partition_->nodes.count - 1];
    graph.partition = partition_;
    return graph;
  }

 private:
  // The out-weight of each of this rank's nodes, over the edges of all ranks. A weighted graph's ghosts get theirs too.
  std::vector<double> out_weights() {
    std::vector<CompensatedSum> sums(rows_ + partition_->first_ghost.back());
    for (std::size_t edge = 0; edge < sources_.size(); ++edge) sums[sources_[edge]].add(weighted_ ? weights_[edge] : 1);
    std::vector<double> out(sums.size());
    std::ranges::transform(sums, out.begin(), &CompensatedSum::value);
    auto node = sent_.begin();
    for (const std::vector<double>& list : communicator_.deal(parts_of(out, partition_->first_ghost, rows_))) {
      for (const double part : list) {
        sums[*node].add(part);
        out[*node] = sums[*node].value;
        ++node;
      }
    }
    if (!weighted_) return out;
    std::vector<double> totals(sent_.size());
    std::ranges::transform(sent_, totals.begin(), [&](NodeId own) { return out[own]; });
    auto ghost = out.begin() + rows_;
    for (const std::vector<double>& list : communicator_.deal(parts_of(totals, partition_->first_sent)))
      ghost = std::ranges::copy(list, ghost).out;
    return out;
  }

  // Finds each row's share, and turns the weights into probabilities. A spare row has its hub's share, so that it
  // dangles if the hub does.
  const std::vector<double>& find_shares() {
    const std::vector<double> out = out_weights();
    for (std::size_t edge = 0; edge < weights_.size(); ++edge)
      weights_[edge] /= weights_[edge] == 0 ? 1 : out[sources_[edge]];
    const Range own = partition_->nodes;
    for (Index node = 0; node < own.count; ++node) {
      if (!(out[node] < infinity)) throw fault_error(Fault::out_weight_overflow, {own.first + node});
      shares_.push_back(out[node] == 0 ? 0 : weighted_ ? 1 : 1 / out[node]);
    }
    const int hub_owner = holds_hub_edges_ ? partitioner_.owner_of(own.first - 1) : -1;
    partition_->hub_share = own.count > 0 ? shares_.back() : 0;
    const std::vector<double> hub_shares = communicator_.gather(partition_->hub_share);
    shares_.resize(rows_, holds_hub_edges_ ? hub_shares[hub_owner] : 0);
    const std::vector<int> helped = communicator_.gather(hub_owner);
    for (int rank = 0; rank < communicator_.size(); ++rank) {
      if (helped[rank] == communicator_.rank()) partition_->helpers.push_back(rank);
    }
    return shares_;
  }

  Communicator& communicator_;
  Partitioner partitioner_;
  bool weighted_;
  std::shared_ptr<GraphPartition> partition_;
  bool holds_hub_edges_ = false;
  Index rows_ = 0;
  std::vector<NodeId> sources_, targets_;
  std::vector<double> weights_, shares_;
  /// This rank's nodes that each other rank has as ghosts.
  std::vector<NodeId> sent_;
};

}  // namespace

Graph Graph::from_shares(Context& ctx, Communicator& communicator, const Input<1>& sources, const Input<1>& targets,
                         const GraphOptions& options, const std::function<void()>& when_read) {
  std::shared_ptr<Storage> storage;
  communicator.together([&] {
    const Context on_host = Context::cpu({.threads = 1});
    require_input(on_host, "sources", sources, sources.shape, Holds::integers);
    require_input(on_host, "targets", targets, sources.shape, Holds::integers);
    require_optional_input(on_host, "weights", options.weights, sources.shape);
    require_same_on_all_ranks(communicator, "whether the graph is undirected or reversed",
                              {options.undirected, options.reversed});
    EdgeList edges{
        .sources = sources, .targets = targets, .weights = options.weights, .undirected = options.undirected};
    if (options.reversed) std::swap(edges.sources, edges.targets);
    LocalEdges local(communicator, edges, count_nodes(communicator, edges, options.nodes));
    if (when_read) when_read();
    storage = std::make_shared<Storage>(local.build(ctx));
  });
  return Graph(std::move(storage));
}

Graph Graph::from_whole(Context& ctx, Communicator& communicator, const Graph& whole) {
  std::vector<NodeId> sources;
  std::vector<NodeId> targets;
  std::vector<double> weights;
  const Storage& graph = whole.storage();
  communicator.together([&] {
    require(graph.offsets.device == host && !graph.partition, "the whole graph must be on the host, and not shared");
    const EdgeTiles tiles(graph_view(graph));
    const Index each = ceil_div(graph.edges(), communicator.size());
    const Index first = std::min(graph.edges(), each * communicator.rank());
    const Range own{first, std::min(each, graph.edges() - first)};
    const double bytes_per_edge = 2 * sizeof(NodeId) + (graph.weighted() ? sizeof(double) : 0);
    require_host_memory("a rank's edges", bytes_per_edge * static_cast<double>(own.count));
    sources.reserve(own.count);
    targets.reserve(own.count);
    weights.reserve(graph.weighted() ? own.count : 0);
    for (Index index = 0; index < tiles.count(); ++index) {
      const EdgeTile tile = tiles[index];
      if (tile.edges.end() <= own.first || tile.edges.first >= own.end()) continue;
      tiles.for_each_edge(index, [&](Index edge, Index source, Index sum) {
        if (edge < own.first || edge >= own.end()) return;
        sources.push_back(graph.node_of_row(source));
        targets.push_back(graph.node_of_row(tiles.row_of(tile, sum)));
        if (graph.weighted()) weights.push_back(graph.probabilities(edge));
      });
    }
  });
  const GraphOptions options{.nodes = graph.nodes(), .weights = weights.empty() ? Input<1>() : view(weights)};
  return from_shares(ctx, communicator, view(sources), view(targets), options, [&] {
    sources = std::vector<NodeId>();
    targets = std::vector<NodeId>();
    weights = std::vector<double>();
  });
}

}  // namespace incerta
