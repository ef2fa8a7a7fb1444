#include "incerta/io/draws.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "host/io/table/data_table.hpp"
#include "host/io/text/levels.hpp"

namespace incerta::io {
namespace {

// The columns that hold numbers, put in the order of the classes' `names`.
std::vector<Index> columns_of_classes(const DataTable& table, Index actions, const std::vector<std::string>& names) {
  std::vector<Index> columns;
  bool counts_from_zero = true;
  for (Index column = 0; column < table.columns(); ++column) {
    const auto is_no_number = [](double value) { return std::isnan(value); };
    bool has_words = false;
    for (Index row = 0; row < table.rows(); ++row) has_words = has_words || !table.cell(row, column).empty();
    const bool is_note = has_words && std::ranges::all_of(table.numbers(column), is_no_number);
    if (column == actions || table.names()[column].empty() || is_note) continue;
    counts_from_zero = counts_from_zero && table.names()[column] == std::to_string(columns.size());
    columns.push_back(column);
  }
  const LevelIndex index(names);
  const auto is_named = [&](Index column) { return index.find(table.names()[column]).has_value(); };
  if (names.size() != columns.size() || (counts_from_zero && !std::ranges::all_of(columns, is_named))) return columns;
  std::vector<Index> ordered(columns.size(), -1);
  for (const Index column : columns) {
    const std::optional<Index> place = index.find(table.names()[column]);
    if (!place || ordered[*place] >= 0)
      refuse(table.path(), "its column {} is no class, or repeats one. {}", shown(table.names()[column]),
             class_order(names));
    ordered[*place] = column;
  }
  return ordered;
}

}  // namespace

LossTable read_loss_table(const std::string& path, const std::vector<std::string>& names, const ReadOptions& reading) {
  const DataTable table(path, {.wanted = {"action"}, .needs_header = true}, reading);
  const Index actions = table.find("action").value_or(0);
  const std::vector<Index> columns = columns_of_classes(table, actions, names);
  LossTable result;
  result.name = path;
  for (const Index column : columns) result.classes.push_back(table.names()[column]);
  const std::string corner = folded(table.names()[actions]);
  if (columns.empty() ||
      (!corner.empty() && !corner.starts_with("action") && std::ranges::all_of(result.classes, is_number)))
    refuse(table.path(), "the first row must be a header: the word action, and then the classes");
  if (corner.starts_with("true") || corner.starts_with("actual"))
    refuse(table.path(), "its rows seem to be the true classes, but they must be the actions; transpose it");
  const Index classes = std::ssize(columns);
  result.losses.resize(table.rows() * classes);
  for (Index place = 0; place < classes; ++place) {
    const Index column = columns[place];
    const std::vector<double> losses = table.numbers(column);
    for (Index row = 0; row < table.rows(); ++row) {
      if (std::isnan(losses[row])) refuse(table.place(row, column), "{} is not a loss", shown(table.cell(row, column)));
      result.losses[row * classes + place] = losses[row];
    }
  }
  std::set<std::string_view> seen;
  for (Index row = 0; row < table.rows(); ++row) {
    const std::string_view action = table.cell(row, actions);
    if (action.empty()) refuse(table.place(row, actions), "the action has no name");
    if (!seen.insert(action).second) refuse(table.place(row, actions), "{} is listed twice", shown(action));
    result.actions.emplace_back(action);
  }
  return result;
}

}  // namespace incerta::io
