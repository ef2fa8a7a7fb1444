#pragma once

// What `fuzzy` and `certainty` share: taking a table through a rule base, a batch of rows at a time.

#include <functional>
#include <string>
#include <vector>

#include "host/cli/framework/run.hpp"
#include "host/io/table/data_table.hpp"
#include "incerta/explanation.hpp"

namespace incerta::cli {

inline constexpr Index cells_a_batch = Index{1} << 18;

struct RowsJob {
  /// The table's column for each input, or -1 for one that is not read.
  std::vector<Index> columns;
  std::vector<std::string> outputs;
  /// Whether they are from -1 to 1, with 0 for a blank.
  bool are_certainties;
  std::function<void(const Input<2>& rows, const Output<2>& results)> evaluate;
  std::function<Explanation(const std::vector<double>& row, const std::vector<double>& results)> explain;
  /// From 1.
  std::optional<Index> explained_row;
  /// The columns of inputs that go beyond 1, where 70% could be 70 or 0.7.
  std::vector<Index> not_shares{};
};

/// Writes the results and the summary. Returns the row that was explained, if any.
std::vector<double> evaluate_rows(Run& run, io::DataTable& table, const RowsJob& job);

/// What `make` returns, with the rule file's name before any refusal.
template <class Make>
auto in_rule_file(const std::string& name, const Make& make) {
  try {
    return make();
  } catch (const Error& error) {
    throw Error(error.code(), name + (error.cause().starts_with("line ") ? ", " : ": ") + error.cause());
  }
}

}  // namespace incerta::cli
