#include "host/io/edge_list.hpp"

#include <algorithm>
#include <regex>

#include "host/io/text_rows.hpp"

namespace incerta::io {
namespace {

std::uint64_t id_in(const TextRows& rows, std::size_t field) {
  if (field >= rows.fields().size()) rows.refuse_line("an edge needs a source and a target");
  const auto id = parse_number<std::uint64_t>(rows.fields()[field]);
  if (!id) rows.refuse_line("the id {} is not a whole number from 0 to 2^64 - 1", rows.quoted(field));
  return *id;
}

// What the comments and headings above the edges say.
class Preamble {
 public:
  std::uint64_t promised_edges = 0;
  bool undirected = false;
  bool has_words = false;

  void read_comment(const TextRows& rows, std::string_view line) {
    const std::string start(line.substr(0, 200));
    if (std::regex_search(start, matrix_market_)) rows.refuse_line("this is a Matrix Market file, not an edge list");
    if (std::regex_search(start, bipartite_))
      rows.refuse_line("the two sides of this bipartite graph share ids: renumber one, and delete this line");
    undirected = undirected || std::regex_search(start, undirected_);
    if (std::smatch match; std::regex_search(start, match, snap_counts_)) {
      promised_edges = parse_number<std::uint64_t>(match.str(1)).value_or(UINT64_MAX);
    }
  }

  void read_heading(const TextRows& rows) {
    has_words = true;
    const auto is = [&](std::size_t field, const std::regex& name) {
      return field < rows.fields().size() && std::regex_match(std::string(rows.fields()[field].substr(0, 40)), name);
    };
    if (rows.fields()[0].empty() || is(0, target_) || is(1, source_)) {
      rows.refuse_line("the first two columns must be the source and then the target");
    }
  }

 private:
  std::regex matrix_market_{"^%%? *MatrixMarket", std::regex::icase};
  std::regex bipartite_{"^% *bip\\b"};
  std::regex undirected_{"^(# *Undirected|% *sym\\b)", std::regex::icase};
  std::regex snap_counts_{"^# *Nodes: *[0-9]+\\s+Edges: *([0-9]+)"};
  std::regex source_{"(source|src|from)([ _]?(node)?[ _]?(id)?)", std::regex::icase};
  std::regex target_{"(target|dst|dest|destination|to)([ _]?(node)?[ _]?(id)?)", std::regex::icase};
};

}  // namespace

std::int32_t NodeIds::number(std::uint64_t id) {
  const auto [entry, added] = numbers_.try_emplace(id, static_cast<std::int32_t>(ids_.size()));
  if (added) {
    if (ids_.size() == INT32_MAX) throw Error(ErrorCode::invalid_data, "a graph may have at most 2^31 - 1 nodes");
    ids_.push_back(id);
  }
  return entry->second;
}

std::int32_t NodeIds::find(std::uint64_t id) const {
  const auto entry = numbers_.find(id);
  return entry != numbers_.end() ? entry->second : -1;
}

EdgeFile read_edge_list(const std::string& path, Weights weights, const std::function<void(double)>& progress) {
  EdgeFile file;
  Preamble preamble;
  TextRows rows(path);
  rows.on_heading = [&] { preamble.read_heading(rows); };
  rows.on_comment = [&](std::string_view line) {
    if (file.sources.empty()) preamble.read_comment(rows, line);
  };
  while (rows.next()) {
    file.sources.push_back(file.nodes.number(id_in(rows, 0)));
    file.targets.push_back(file.nodes.number(id_in(rows, 1)));
    if (weights == Weights::used) file.weights.push_back(rows.amount(2, "weight"));
    if (weights == Weights::unstated && rows.fields().size() > 2) {
      rows.refuse_line("is the third column a weight? Pass --weighted or --unweighted");
    }
    if (file.sources.size() % (1U << 16) == 0) progress(rows.progress());
  }
  if (file.sources.empty()) {
    refuse(rows.name(), "has no edges, so the graph has no nodes{}",
           preamble.has_words ? " (ids must be whole numbers)" : "");
  }
  if (file.sources.size() < preamble.promised_edges) {
    refuse(
        rows.name(),
        "is truncated: its \"Edges:\" comment promises {} edges, but it holds {}. If that is meant, delete the comment",
        preamble.promised_edges, file.sources.size());
  }
  file.says_undirected = preamble.undirected;
  return file;
}

std::vector<double> read_node_weights(const std::string& path, const NodeIds& nodes) {
  std::vector<double> weights(nodes.ids().size());
  TextRows rows(path);
  while (rows.next()) {
    const std::uint64_t id = id_in(rows, 0);
    const std::int32_t node = nodes.find(id);
    if (node < 0) rows.refuse_line("the id {} is not a node of the graph", id);
    if (rows.fields().size() > 2) rows.refuse_line("there must be an id and a weight on each line, and nothing else");
    weights[static_cast<std::size_t>(node)] += rows.amount(1, "weight");
  }
  if (std::ranges::max(weights) == 0) refuse(rows.name(), "the weights sum to zero");
  return weights;
}

}  // namespace incerta::io
