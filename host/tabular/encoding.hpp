#pragma once

// How a table's columns become a model's inputs and targets.

#include <string>
#include <vector>

#include "host/io/table/data_table.hpp"
#include "host/io/text/levels.hpp"

namespace incerta::io {

struct Variable {
  std::string name;
  /// Empty for a number. A predictor gives an input for each, and a target a class.
  std::vector<std::string> levels{};
  /// Whether rarer levels were left out of those.
  bool has_others = false;
  /// The sorted digests of the rarer levels, and of a blank if there was a gap. A stored model may lack them.
  std::optional<std::vector<std::uint64_t>> others{};
  /// What a missing number is imputed with: the median.
  double fill = 0;
  /// Whether one more input says that it was missing.
  bool marks_gaps = false;
  /// Whether its table had decimal commas.
  bool decimal_comma = false;

  [[nodiscard]] Index inputs() const { return levels.empty() ? (marks_gaps ? 2 : 1) : std::ssize(levels); }
};

enum class Missing { refuse, drop, impute };

/// One column as numbers, or as places among its levels. NaN is a gap, and -1 a level that is not listed.
struct CodedColumn {
  Index column;
  std::vector<double> codes;
  bool holds_words = false;
};

/// Learns a number's median, or the `most_levels` commonest levels in their natural order.
Variable describe_numbers(const DataTable& table, Index column, Missing missing);
Variable describe_levels(const DataTable& table, Index column, Index most_levels, LetterCase rule);

CodedColumn code_column(const DataTable& table, Index column, const Variable& variable);
/// Whether a cell with this code is a category, or a gap, that training never saw.
bool is_novel(const Variable& variable, std::string_view cell, double code);

/// Names the first gap among the columns, if there is one.
void refuse_gaps(const DataTable& table, const std::vector<const CodedColumn*>& columns);
/// The rows without a gap in any of the columns.
std::vector<Index> complete_rows(const DataTable& table, const std::vector<const CodedColumn*>& columns);

/// Row-major [rows, the predictors' inputs], with gaps imputed.
std::vector<double> encode(const std::vector<Variable>& predictors, const std::vector<CodedColumn>& columns,
                           const std::vector<Index>& rows);
/// "age", "age missing", "colour=red".
std::vector<std::string> input_names(const std::vector<Variable>& predictors);

}  // namespace incerta::io
