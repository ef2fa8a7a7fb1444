#include "host/io/edge_list.hpp"

#include <algorithm>
#include <regex>

#include "host/io/text_rows.hpp"

namespace incerta::io {
namespace {

std::uint64_t id_in(const TextRows& rows, std::size_t field) {
  if (field >= rows.fields().size()) rows.refuse_line("an edge needs a source and a target");
  const std::string_view text = rows.fields()[field];
  if (const auto id = parse_number<std::uint64_t>(text)) return *id;
  if (text.empty()) rows.refuse_line("the id in column {} is empty", field + 1);
  const bool decimal = text.find('.') != std::string_view::npos && parse_number<double>(text);
  rows.refuse_line("the id {} is not a whole number from 0 to 2^64 - 1{}", rows.quoted(field),
                   decimal ? " (save ids as integers)" : "");
}

bool is_headed(const TextRows& rows, std::size_t field, const std::regex& names) {
  return field < rows.fields().size() && std::regex_match(std::string(rows.fields()[field].substr(0, 40)), names);
}

constexpr std::size_t widest_header = 1000;

std::regex weight_names() { return std::regex("weights?", std::regex::icase); }

// What the comments and headings above the edges say.
class Preamble {
 public:
  std::uint64_t promised_edges = 0;
  bool undirected = false;
  int unknown_headings = 0;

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
    const std::regex source("(source|src|from)[ _.]?(node)?[ _.]?(id)?", std::regex::icase);
    const std::regex target("(target|dst|dest|destination|to)[ _.]?(node)?[ _.]?(id)?", std::regex::icase);
    const std::regex weight = weight_names();
    const bool starts_with_source = is_headed(rows, 0, source);
    bool misplaced = rows.fields()[0].empty() || is_headed(rows, 0, target) || is_headed(rows, 1, source);
    weight_field_ = 2;
    header_width_ = 0;
    for (std::size_t field = 2; field < std::min(rows.fields().size(), widest_header); ++field) {
      // A title may hold the word "to", so a late target counts only along with a source.
      misplaced = misplaced || (is_headed(rows, field, target) && !is_headed(rows, 1, target) &&
                                (starts_with_source || is_headed(rows, field - 1, source)));
      if (!is_headed(rows, field, weight)) continue;
      weight_field_ = field;
      header_width_ = rows.fields().size();
    }
    if (misplaced)
      rows.refuse_line("the first two columns must be the source and then the target, with no row index before them");
    if (!starts_with_source) ++unknown_headings;
  }

  // A comma or blank inside a number leaves digits in a field that the header, or the first row, does not have.
  double weight_in(const TextRows& rows) {
    const double weight = rows.amount(weight_field_, "weight");
    const std::size_t width = rows.fields().size();
    const bool digits_follow = width > weight_field_ + 1 && parse_number<double>(rows.fields()[weight_field_ + 1]);
    if (first_width_ == 0) {
      first_width_ = width;
      digits_followed_ = digits_follow;
    }
    if (header_width_ > 0 ? digits_follow && width > header_width_
                          : digits_follow != digits_followed_ && width != first_width_) {
      rows.refuse_line("there are {} fields here, but {} above (is there a comma or blank inside a number?)", width,
                       header_width_ > 0 ? header_width_ : first_width_);
    }
    return weight;
  }

 private:
  std::regex matrix_market_{"^%%? *MatrixMarket", std::regex::icase};
  std::regex bipartite_{"^% *bip\\b"};
  std::regex undirected_{"^(# *Undirected|% *sym\\b)", std::regex::icase};
  std::regex snap_counts_{"^# *Nodes: *[0-9]+\\s+Edges: *([0-9]+)"};
  std::size_t weight_field_ = 2;
  std::size_t header_width_ = 0;
  std::size_t first_width_ = 0;
  bool digits_followed_ = false;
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
    if (weights == Weights::used) file.weights.push_back(preamble.weight_in(rows));
    if (weights == Weights::unstated && rows.fields().size() > 2) {
      rows.refuse_line("is the third column a weight? Pass --weighted or --unweighted");
    }
    if (file.sources.size() % (1U << 16) == 0) progress(rows.progress());
  }
  if (file.sources.empty()) {
    refuse(rows.name(), "has no edges, so the graph has no nodes{}",
           preamble.unknown_headings > 0 ? " (ids must be whole numbers)" : "");
  }
  if (file.sources.size() < preamble.promised_edges) {
    refuse(
        rows.name(),
        "is truncated: its \"Edges:\" comment promises {} edges, but it holds {}. If that is meant, delete the comment",
        preamble.promised_edges, file.sources.size());
  }
  file.says_undirected = preamble.undirected;
  file.unknown_headings = preamble.unknown_headings;
  return file;
}

std::vector<double> read_node_weights(const std::string& path, const NodeIds& nodes) {
  std::vector<double> weights(nodes.ids().size());
  TextRows rows(path);
  rows.on_heading = [&] {
    if (rows.fields().size() == 2 && is_headed(rows, 0, weight_names()))
      rows.refuse_line("the id must come first, and then the weight");
  };
  bool any = false;
  for (; rows.next(); any = true) {
    const std::uint64_t id = id_in(rows, 0);
    const std::int32_t node = nodes.find(id);
    if (node < 0) rows.refuse_line("the id {} is not a node of the graph", id);
    if (rows.fields().size() > 2) rows.refuse_line("there must be an id and a weight on each line, and nothing else");
    weights[static_cast<std::size_t>(node)] += rows.amount(1, "weight");
  }
  if (!any) refuse(rows.name(), "has no lines of an id and a weight");
  if (std::ranges::max(weights) == 0) refuse(rows.name(), "the weights sum to zero");
  return weights;
}

}  // namespace incerta::io
