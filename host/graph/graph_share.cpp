// From any division of the edges among ranks to each rank's part of a graph. The edges are dealt twice, in rounds: once
// to learn the sizes and the ghosts, and once to be kept, so that they are never held with 64-bit ids.

#include <bit>

#include "host/core/arguments.hpp"
#include "host/core/fault_check.hpp"
#include "host/core/machine_limits.hpp"
#include "host/graph/graph.hpp"
#include "host/graph/halo.hpp"
#include "host/graph/partition.hpp"

namespace incerta {
namespace {

struct Link {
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
void deal_edges(Communicator& communicator, const EdgeList& edges, const Partition& partition, const Take& take) {
  constexpr Index edges_a_round = Index{1} << 17;
  std::vector<std::vector<Link>> going(communicator.size());
  for (Index first = 0; communicator.any(first < edges.size()); first += edges_a_round) {
    for (std::vector<Link>& list : going) list.clear();
    for (Index edge = first; edge < std::min(first + edges_a_round, edges.size()); ++edge) {
      const Link link{edges.source(edge), edges.target(edge),
                      edges.weights.given() ? load_real(edges.weights, edge) : 1};
      going[partition.holder_of(link.target, edge)].push_back(link);
      if (edges.undirected && link.source != link.target)
        going[partition.holder_of(link.source, edge)].push_back({link.target, link.source, link.weight});
    }
    for (const std::vector<Link>& list :
         communicator.deal(std::vector<std::span<const Link>>(going.begin(), going.end()))) {
      for (const Link& link : list) take(link);
    }
  }
}

// The number of nodes.
Index surveyed(Communicator& communicator, const EdgeList& edges, Index stated_nodes) {
  constexpr Index most_shared_nodes = Index{1} << 40;
  require_between("nodes", stated_nodes, 0, most_shared_nodes);
  FaultKey fault = no_fault;
  const SurveyEdge survey{edges, stated_nodes > 0 ? stated_nodes : most_shared_nodes, {&fault, 0, 0}};
  EdgeSurvey own{stated_nodes, 0};
  for (Index edge = 0; edge < edges.size(); ++edge) own = own + survey(edge);
  if (fault != no_fault) throw fault_error(FaultSink::unpack(fault).fault, FaultSink::unpack(fault).indices);
  const Index nodes = communicator.sum(own).nodes;
  require(nodes > 0, "the graph has no nodes");
  require(stated_nodes == 0 || stated_nodes == nodes, "the ranks state different numbers of nodes");
  return nodes;
}

// A bit for each node of the whole graph, and the number of bits before each word.
class GhostSet {
 public:
  explicit GhostSet(Index nodes) {
    require_host_memory("a bit for each node", 0.25 * static_cast<double>(nodes));
    bits_.resize(nodes / 64 + 1);
  }

  void add(Index node) { bits_[node / 64] |= std::uint64_t{1} << node % 64; }
  void finish() {
    before_.push_back(0);
    for (const std::uint64_t word : bits_) before_.push_back(before_.back() + std::popcount(word));
  }
  /// The ghosts below it.
  [[nodiscard]] Index place_of(Index node) const {
    return before_[node / 64] + std::popcount(bits_[node / 64] & ((std::uint64_t{1} << node % 64) - 1));
  }
  [[nodiscard]] std::vector<NodeId> within_owners(const Partition& partition) const {
    std::vector<NodeId> nodes;
    for (Index word = 0; word < std::ssize(bits_); ++word) {
      for (std::uint64_t left = bits_[word]; left != 0; left &= left - 1) {
        const Index node = 64 * word + std::countr_zero(left);
        nodes.push_back(static_cast<NodeId>(node - partition.nodes_of(partition.owner_of(node)).first));
      }
    }
    return nodes;
  }

 private:
  std::vector<std::uint64_t> bits_;
  std::vector<Index> before_;
};

// A rank's edges, between its own numbers: its nodes, then any spare row, and then its ghosts.
class LocalEdges {
 public:
  LocalEdges(Communicator& communicator, const EdgeList& edges, Index nodes)
      : communicator_(communicator),
        partition_(communicator, edges, nodes),
        weighted_(communicator.any(edges.weights.given())) {
    require(edges.size() == 0 || weighted_ == edges.weights.given(), "either all ranks give weights or none does");
    const Range own = partition_.nodes_of(communicator.rank());
    share_ = std::make_shared<GraphShare>(GraphShare{&communicator, own, nodes});
    const auto is_own = [own](Index node) { return node >= own.first && node < own.end(); };
    GhostSet ghosts(nodes);
    Index count = 0;
    deal_edges(communicator, edges, partition_, [&](const Link& link) {
      if (!is_own(link.source)) ghosts.add(link.source);
      helps_ = helps_ || !is_own(link.target);
      ++count;
    });
    ghosts.finish();
    rows_ = own.count + (helps_ || own.count == 0 ? 1 : 0);
    for (int rank = 0; rank < communicator.size(); ++rank)
      share_->first_ghost.push_back(ghosts.place_of(partition_.nodes_of(rank).first));
    require(rows_ + share_->first_ghost.emplace_back(ghosts.place_of(nodes)) <= most_nodes,
            "a rank's nodes and their sources pass 2^31 - 1; use more ranks");

    require_host_memory("a rank's edges", (weighted_ ? 16 : 8) * static_cast<double>(count));
    sources_.reserve(count), targets_.reserve(count), weights_.reserve(weighted_ ? count : 0);
    deal_edges(communicator, edges, partition_, [&](const Link& link) {
      sources_.push_back(
          static_cast<NodeId>(is_own(link.source) ? link.source - own.first : rows_ + ghosts.place_of(link.source)));
      targets_.push_back(static_cast<NodeId>(is_own(link.target) ? link.target - own.first : own.count));
      if (weighted_) weights_.push_back(link.weight);
    });
    share_->first_sent.push_back(0);
    const std::vector<NodeId> wanted = ghosts.within_owners(partition_);
    for (const std::vector<NodeId>& list : communicator.deal(parts_of(wanted, share_->first_ghost))) {
      sent_.insert(sent_.end(), list.begin(), list.end());
      share_->first_sent.push_back(std::ssize(sent_));
    }
  }

  Graph::Storage build(Context& ctx) {
    const Array<double> shares = upload(ctx, view(find_shares()));
    std::vector<Buffer> copies;
    const auto placed = [&]<class T>(const std::vector<T>& values) {
      if (ctx.backend() == Backend::cpu || values.empty())
        return View<const T>(values.data(), {std::ssize(values)}, ctx.device());
      const View<T> copied(reinterpret_cast<T*>(copies.emplace_back(ctx.allocator(), values.size() * sizeof(T)).data()),
                           {std::ssize(values)}, ctx.device());
      return copy(ctx, view(values), copied), View<const T>(copied);
    };
    Graph::Storage graph = build_graph(
        ctx,
        {placed(sources_), placed(targets_), placed(weights_), false, true, shares.data, share_->first_ghost.back()},
        rows_);
    sources_ = {}, targets_ = {};

    const std::vector<NodeId> node_of_row = download(ctx, graph.node_of_row);
    std::vector<NodeId> row_of_node(rows_);
    for (NodeId row = 0; row < rows_; ++row) row_of_node[node_of_row[row]] = row;
    for (NodeId& node : sent_) node = row_of_node[node];
    share_->sent_rows = upload(ctx, view(sent_));
    if (rows_ > share_->nodes.count) share_->spare_row = row_of_node.back();
    if (!share_->helpers.empty()) share_->hub_row = row_of_node[share_->nodes.count - 1];
    graph.share = share_;
    return graph;
  }

 private:
  // Each of this rank's nodes' out-weight, over the edges of all ranks; and with weights, its ghosts' too.
  std::vector<double> out_weights() {
    std::vector<CompensatedSum> sums(rows_ + share_->first_ghost.back());
    for (std::size_t edge = 0; edge < sources_.size(); ++edge) sums[sources_[edge]].add(weighted_ ? weights_[edge] : 1);
    std::vector<double> out(sums.size());
    std::ranges::transform(sums, out.begin(), &CompensatedSum::value);
    auto node = sent_.begin();
    for (const std::vector<double>& list : communicator_.deal(parts_of(out, share_->first_ghost, rows_))) {
      for (const double part : list) sums[*node].add(part), out[*node] = sums[*node].value, ++node;
    }
    if (!weighted_) return out;
    std::vector<double> totals(sent_.size());
    std::ranges::transform(sent_, totals.begin(), [&](NodeId own) { return out[own]; });
    auto ghost = out.begin() + rows_;
    for (const std::vector<double>& list : communicator_.deal(parts_of(totals, share_->first_sent)))
      ghost = std::ranges::copy(list, ghost).out;
    return out;
  }

  // Also turns the weights into probabilities. A spare row has its hub's share, so that it dangles if the hub does.
  const std::vector<double>& find_shares() {
    const std::vector<double> out = out_weights();
    for (std::size_t edge = 0; edge < weights_.size(); ++edge)
      weights_[edge] /= weights_[edge] == 0 ? 1 : out[sources_[edge]];
    const Range own = share_->nodes;
    for (Index node = 0; node < own.count; ++node) {
      if (!(out[node] < infinity)) throw fault_error(Fault::out_weight_overflow, {own.first + node});
      shares_.push_back(out[node] == 0 ? 0 : weighted_ ? 1 : 1 / out[node]);
    }
    const int hub_owner = helps_ ? partition_.owner_of(own.first - 1) : -1;
    const std::vector<double> hub_shares = communicator_.gather(share_->hub_share = own.count > 0 ? shares_.back() : 0);
    shares_.resize(rows_, helps_ ? hub_shares[hub_owner] : 0);
    const std::vector<int> helped = communicator_.gather(hub_owner);
    for (int rank = 0; rank < communicator_.size(); ++rank) {
      if (helped[rank] == communicator_.rank()) share_->helpers.push_back(rank);
    }
    return shares_;
  }

  Communicator& communicator_;
  Partition partition_;
  bool weighted_;
  std::shared_ptr<GraphShare> share_;
  bool helps_ = false;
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
    EdgeList edges{sources, targets, options.weights, options.undirected};
    if (options.reversed) std::swap(edges.sources, edges.targets);
    LocalEdges local(communicator, edges, surveyed(communicator, edges, options.nodes));
    if (when_read) when_read();
    storage = std::make_shared<Storage>(local.build(ctx));
  });
  return Graph(std::move(storage));
}

}  // namespace incerta
