#include "host/io/node_tables.hpp"

#include <algorithm>
#include <map>

#include "host/io/headings.hpp"
#include "host/io/text_file.hpp"

namespace incerta::io {
namespace {

// A table that this program wrote has an apostrophe before an id that a spreadsheet would run.
std::optional<std::int32_t> find_as_written(const NodeIds& ids, std::string_view id) {
  const auto node = ids.find(id);
  return node || !id.starts_with('\'') ? node : ids.find(id.substr(1));
}

// Calls `visit` on each row below the headings, which have neither a number in the last column nor a node in the one
// before.
template <class Visit>
void for_each_valued_row(TextRows& rows, std::size_t id_column, const NodeIds& ids, const Visit& visit) {
  bool in_data = false;
  for (Index row = 0; rows.next(); ++row) {
    const bool heading = !looks_numeric(rows.field(id_column)) && !looks_numeric(rows.field(id_column + 1)) &&
                         !looks_numeric(rows.fields().back()) &&
                         (rows.fields().size() > id_column + 1 || !find_as_written(ids, rows.field(id_column)));
    if (!in_data && heading && row < most_headings) {
      const std::string second = folded(rows.field(id_column + 1));
      if (folded(rows.field(id_column)) == "weight" || second == "id" || second == "node")
        rows.refuse_line("the id must come before the weight");
      rows.allow_marks();
      continue;
    }
    in_data = true;
    visit();
  }
  if (!in_data) refuse(rows.name(), "has no lines of an id and a number");
}

}  // namespace

std::vector<NodeWeights> read_node_weights(const std::string& path, const NodeIds& ids, bool named,
                                           std::string_view noun) {
  const std::size_t id_column = named ? 1 : 0;
  std::vector<NodeWeights> sets;
  bool weighted = true;
  std::map<std::string, std::size_t> set_of_name;
  TextFile file(path);
  TextRows rows(file);
  for_each_valued_row(rows, id_column, ids, [&] {
    if (rows.fields().size() > id_column + 2) {
      rows.refuse_line("there must be {}an id and a weight on each line, and nothing else",
                       named ? "a set's name, " : "");
    }
    const auto node = find_as_written(ids, rows.field(id_column));
    if (!node) rows.refuse_line("the id {} is not {}", shown(rows.field(id_column)), noun);
    const auto [set, added] = set_of_name.try_emplace(named ? std::string(rows.field(0)) : "", sets.size());
    if (added) sets.push_back({set->first});
    if (added && sets.size() == 1) weighted = rows.fields().size() > id_column + 1;
    if (!weighted && rows.fields().size() > id_column + 1) rows.refuse_line("there is a weight here, but none above");
    sets[set->second].entries.emplace_back(*node, weighted ? rows.amount(id_column + 1, "weight") : 1);
  });
  for (const NodeWeights& set : sets) {
    if (std::ranges::any_of(set.entries, [](const auto& entry) { return entry.second > 0; })) continue;
    refuse(rows.name(), "the weights{} sum to zero", named ? " of the set " + shown(set.name) : "");
  }
  return sets;
}

std::vector<double> read_scores(const std::string& path, const NodeIds& ids) {
  constexpr double unknown = -1;
  std::vector<double> scores(ids.size(), unknown);
  double sum = 0;
  double known = 0;
  TextFile file(path);
  TextRows rows(file);
  for_each_valued_row(rows, 0, ids, [&] {
    const double score = rows.amount(1, "score");
    if (const auto node = find_as_written(ids, rows.field(0))) {
      sum += scores[*node] = score;
      ++known;
    }
  });
  if (sum == 0) refuse(rows.name(), "gives no node of the graph a score above zero");
  std::replace(scores.begin(), scores.end(), unknown, sum / known);
  return scores;
}

std::vector<std::string> read_names(const std::string& path, const NodeIds& ids) {
  std::vector<std::string> names(ids.size());
  TextFile file(path);
  TextRows rows(file);
  rows.allow_marks();
  std::size_t id_column = 0;
  std::size_t name_column = 1;
  bool any = false;
  bool headed = false;
  for (Index row = 0; rows.next(); ++row) {
    const auto node = ids.find(rows.field(id_column));
    if (!node && !any && row < most_headings && rows.fields().size() > 1) {
      constexpr std::string_view name_headings[] = {"name", "title", "label"};
      const Fields& header = rows.fields();
      const std::size_t first = header[0].empty() ? 1 : 0;  // After a row index.
      const auto named = column_among(header, name_headings);
      headed = headed || named || first > 0;
      id_column = column_named(header, "id")
                      .value_or(column_named(header, "node").value_or(named == first ? first + 1 : first));
      name_column = named.value_or(id_column + 1);
    }
    if (!node) continue;
    std::string_view name = rows.field(name_column);
    // With no header, a name without quotes is the rest of the line.
    if (const std::string_view line = trimmed(rows.line());
        !headed && id_column == 0 && rows.fields().size() > 2 && !rows.field(1).empty() &&
        rows.dialect().separator != '\t' && line.find('"') == std::string_view::npos) {
      name = line.substr(rows.fields()[1].data() - line.data());
    } else if (rows.dialect().separator == ' ' && id_column == 0 && rows.fields().size() > 2 &&
               !line.starts_with('"')) {
      name = trimmed(line.substr(rows.field(0).size()));
    }
    if (!names[*node].empty() && names[*node] != name) {
      rows.refuse_line("the id {} is already named {}", shown(rows.field(id_column)), shown(names[*node]));
    }
    names[*node] = name;
    any = any || !name.empty();
  }
  if (!any) refuse(rows.name(), "names no node of the graph: each line must be an id and then a name");
  return names;
}

}  // namespace incerta::io
