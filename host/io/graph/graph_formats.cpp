#include "host/io/graph/graph_formats.hpp"

#include <algorithm>
#include <regex>
#include <set>

namespace incerta::io {
namespace {

bool is_matrix(const TextLayout& layout) {
  constexpr std::size_t widest_edge = 24;
  const std::vector<SampledRow>& rows = layout.sample;
  const std::size_t width = rows[0].cells.size();
  const auto has_numbers = [&](const SampledRow& row) {
    return row.cells.size() == width && std::all_of(row.cells.begin() + 1, row.cells.end(), is_number);
  };
  if (width < 2 || !std::ranges::all_of(rows, has_numbers)) return false;
  const Row& header = layout.header;
  const auto heads_a_column = [&](const SampledRow& row) { return std::ranges::count(header, row[0]) > 0; };
  if (width > 2 && rows.size() > (is_number(rows[0][0]) ? 2 : 1) && std::ranges::all_of(rows, heads_a_column))
    return true;
  if (width > widest_edge) return true;
  // Three weighted edges are square too, but their cells are not all 0 or 1, nor is their diagonal 0.
  const auto is_binary = [](const SampledRow& row) {
    return std::ranges::all_of(row.cells, [](const std::string& cell) { return parse_real(cell).value_or(0) <= 1; });
  };
  const auto has_no_loop = [&](const SampledRow& row) { return parse_real(row[&row - rows.data()]) == 0; };
  if (rows.size() == width && width > 2 && is_number(rows[0][0]))
    return width > 4 || std::ranges::all_of(rows, is_binary) || std::ranges::all_of(rows, has_no_loop);
  const auto starts_with_word = [](const SampledRow& row) { return !is_number(row[0]); };
  return rows.size() + 1 == width && width > 3 && std::ranges::all_of(rows, starts_with_word);
}

// An adjacency list has a row for each node, whose further cells name different nodes just as the second does.
bool is_adjacency_list(const std::vector<SampledRow>& rows) {
  std::set<std::string_view> sources;
  std::set<std::string_view> others;
  std::uint64_t greatest_target = 0;
  std::uint64_t greatest_other = 0;
  bool is_ragged = false;
  for (const SampledRow& row : rows) {
    if (!sources.insert(row[0]).second || std::set(row.cells.begin(), row.cells.end()).size() < row.cells.size())
      return false;
    is_ragged = is_ragged || row.cells.size() != rows[0].cells.size();
    greatest_target = std::max({greatest_target, parse_id(row[0]).value_or(0), parse_id(row[1]).value_or(0)});
    for (std::size_t column = 2; column < row.cells.size(); ++column) {
      if (parse_id(row[column]).has_value() != parse_id(row[0]).has_value()) return false;
      others.insert(row[column]);
      greatest_other = std::max(greatest_other, parse_id(row[column]).value_or(0));
    }
  }
  const bool are_nodes = greatest_target > 0
                             ? greatest_other / 2 <= greatest_target
                             : std::ranges::any_of(others, [&](auto id) { return sources.contains(id); });
  return !others.empty() && are_nodes && (is_ragged || (rows.size() > 3 && 2 * others.size() > rows.size()));
}

}  // namespace

void refuse_graph_languages(std::string_view head, const std::string& name) {
  constexpr std::pair<const char*, const char*> languages[] = {
      {"GraphML", R"(^<[^]*<graphml|^<graphml)"},
      {"GEXF", R"(^<[^]*<gexf|^<gexf)"},
      {"XML", R"(^<\?xml)"},
      {"GML", R"(^((creator|version) .*\s+)*graph\s*\[)"},
      {"Pajek", R"(^\*(vertices|network)\b)"},
      {"DOT", R"(^(strict )?(di)?graph\b.*\s*\{)"},
      {"DIMACS", R"(^(c\b.*\s+)*p (sp|edge|col|max|min) \d+ \d+|^c .* .* .*\s+c\b.*\s+c\b)"},
      {"JSON", R"(^(\{\s*"|\[\s*[\[{]))"}};
  constexpr std::size_t bytes_examined = 400;
  std::string start;
  while (!head.empty() && start.size() < bytes_examined) {
    const std::string_view line = trimmed(take_line(head));
    if (!line.empty() && !is_comment(line)) start.append(line.substr(0, bytes_examined)).append("\n");
  }
  if (start.empty() || is_digit(start[0])) return;
  for (const auto& [language, pattern] : languages) {
    if (std::regex_search(start, std::regex(pattern, std::regex::icase), std::regex_constants::match_continuous))
      refuse(name, "is {}, which is not read; save the graph as an edge list or as Matrix Market", language);
  }
}

void refuse_adjacency(const TextLayout& layout, const std::string& name, bool is_weighted) {
  if (layout.sample.empty()) return;
  const bool matrix = is_matrix(layout);
  if (!matrix && (is_weighted || !layout.header.empty() || !is_adjacency_list(layout.sample))) return;
  refuse(name,
         "seems to be an adjacency {}, which is not read; save the graph as an edge list or as Matrix Market. If each "
         "row is one edge, name its columns with [[source]] and [[target]]",
         matrix ? "matrix" : "list, as METIS and networkx write");
}

}  // namespace incerta::io
