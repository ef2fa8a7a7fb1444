#include "host/io/loss_table.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "host/io/cell_values.hpp"

namespace incerta::io {

LossTable read_loss_table(const std::string& path, const Reading& reading) {
  const DataTable table(path, {"action"}, Header::present, reading);
  LossTable result{{}, {table.names().begin() + 1, table.names().end()}, {}};
  const std::string corner = folded(table.names().front());
  if (result.classes.empty() ||
      (!corner.empty() && !corner.starts_with("action") && std::ranges::all_of(result.classes, is_number))) {
    refuse(table.path(), "the first row must be a header: the word action, and then the classes");
  }
  const Index classes = std::ssize(result.classes);
  result.losses.resize(table.rows() * classes);
  for (Index column = 1; column <= classes; ++column) {
    const std::vector<double> losses = numbers_in(table, column, decimal_mark_of(table, column));
    for (Index row = 0; row < table.rows(); ++row) {
      if (std::isnan(losses[row]))
        refuse(table.place(row, column), "{} is not a loss; only the first column names the actions",
               shown(table.cell(row, column)));
      result.losses[row * classes + column - 1] = losses[row];
    }
  }
  std::set<std::string_view> seen;
  for (Index row = 0; row < table.rows(); ++row) {
    const std::string_view action = table.cell(row, 0);
    if (action.empty()) refuse(table.place(row, 0), "the action has no name");
    if (!seen.insert(action).second) refuse(table.place(row, 0), "{} is listed twice", shown(action));
    result.actions.emplace_back(action);
  }
  return result;
}

}  // namespace incerta::io
