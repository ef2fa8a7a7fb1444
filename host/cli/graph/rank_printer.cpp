#include "host/cli/graph/rank_printer.hpp"

#include <numeric>

#include "host/cli/framework/ids.hpp"

namespace incerta::cli {

RankPrinter::RankPrinter(Run& run, io::NodeIds ids, RankListing listing)
    : run_(run),
      ids_(std::move(ids)),
      listing_(std::move(listing)),
      nodes_(run.communicator().sum(ids_.size())),
      shown_(std::min(nodes_, listing_.top.value_or(nodes_shown))),
      kept_(run.communicator().any(run.table() != nullptr) && !listing_.top ? nodes_ : shown_),
      waits_(kept_ == shown_) {
  if (waits_) return;
  std::vector<std::int32_t> all(has_names() && run.is_root() ? nodes_ : 0);
  std::iota(all.begin(), all.end(), 0);
  start(std::move(all), kept_ * std::max<Index>(1, std::ssize(listing_.sets)));
}

void RankPrinter::start(std::vector<std::int32_t> nodes, Index rows) {
  named_nodes_ = std::move(nodes);
  if (has_names()) names_ = io::read_names(listing_.names, ids_, named_nodes_, run_.reading().secondary());
  io::Column node_column = id_column("node", waits_ ? io::ids_of(ids_, named_nodes_) : ids_);
  node_column.widest = std::ranges::max(run_.communicator().gather(node_column.widest));
  if (run_.communicator().any(ids_.are_text())) node_column.holds = io::Column::Holds::text;
  if (run_.table() == nullptr) return;
  std::vector<io::Column> columns;
  if (!listing_.sets.empty()) columns.push_back(io::text_column("set", listing_.sets));
  columns.push_back(node_column);
  columns.push_back({"score"});
  if (has_names()) columns.push_back(io::text_column("name", names_));
  run_.table()->start(columns, rows);
}

std::string_view RankPrinter::name_of(std::int32_t node) const {
  if (!has_names()) return {};
  return names_[waits_ ? std::ranges::lower_bound(named_nodes_, node) - named_nodes_.begin() : node];
}

void RankPrinter::add(const io::Ranking& ranking) {
  if (waits_) return waiting_.push_back(ranking);
  run_.enter(Phase::write);
  write(ranking);
  run_.enter(Phase::compute);
}

void RankPrinter::write(const io::Ranking& ranking) {
  constexpr Index rows_at_once = 1 << 18;
  const bool by_set = !listing_.sets.empty();
  const std::string set = by_set ? listing_.sets[written_] : "";
  ++written_;
  if (by_set) lines_.push_back("Set " + io::printable(set));
  lines_.push_back(fmt::format("{:>20}  {:<12}{}", "node", "score", has_names() ? "  name" : ""));
  const Index rows = std::ssize(ranking.nodes);
  for (Index first = 0; first < kept_; first += rows_at_once) {
    const auto nodes =
        std::span(ranking.nodes).subspan(std::min(first, rows), std::clamp<Index>(rows - first, 0, rows_at_once));
    const io::NodeIds ids = io::ids_of(ids_, nodes);
    if (run_.table() != nullptr) {
      run_.table()->add(ids.size(), [&](Index i, io::Cells& cells) {
        if (by_set) cells << set;
        cells << Id{ids, i} << ranking.scores[first + i];
        if (has_names()) cells << name_of(nodes[i]);
      });
    }
    for (Index i = 0; i < std::min(ids.size(), shown_ - first); ++i) {
      const Id id{ids, i};
      auto& entry = top_.emplace_back();
      if (by_set) entry["set"] = set;
      entry["node"] = id.json();
      entry["score"] = ranking.scores[first + i];
      if (has_names()) entry["name"] = name_of(nodes[i]);
      lines_.push_back(fmt::format("{:>20}  {:<12.6g}  {}", id.printed(), ranking.scores[first + i],
                                   io::printable(name_of(nodes[i]))));
    }
  }
}

void RankPrinter::summarize(const PageRankResult& result, Index own_edges) {
  run_.enter(Phase::write);
  if (waits_) {
    std::vector<std::int32_t> nodes;
    for (const io::Ranking& ranking : waiting_) nodes.insert(nodes.end(), ranking.nodes.begin(), ranking.nodes.end());
    std::ranges::sort(nodes);
    start(nodes, std::ssize(nodes));
    run_.enter(Phase::write);
    for (const io::Ranking& ranking : std::exchange(waiting_, {})) write(ranking);
  }
  Communicator& ranks = run_.communicator();
  const Index edges = ranks.sum(own_edges);
  run_.summary = {{"nodes", nodes_},
                  {"edges", edges},
                  {"iterations", result.iterations},
                  {"error_bound", result.error_bound},
                  {"converged", result.converged},
                  {"top", std::move(top_)}};
  if (ranks.size() > 1) {
    run_.summary["edges_of_ranks"] = ranks.gather(own_edges);
    run_.summary["bytes_a_step"] = ranks.sum(result.bytes_a_step);
  }
  run_.say("PageRank of {} nodes and {} edges, on {}", nodes_, edges, run_.context().description());
  run_.say("After {} iterations the L1 error is at most {:.2g}", result.iterations, result.error_bound);
  for (const std::string& line : lines_) run_.say("{}", line.substr(0, line.find_last_not_of(' ') + 1));
}

}  // namespace incerta::cli
