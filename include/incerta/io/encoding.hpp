#pragma once

// How a table's columns become a model's inputs and targets. docs/fitting.md says which columns are used.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "incerta/inspection.hpp"
#include "incerta/io/reading.hpp"

namespace incerta::io {

/// The training targets of each level of a category, or of each pair of its and another's levels. They give two
/// inputs: the logarithm of one more than the rows, and their mean target, shrunk toward that of all rows.
struct TargetStatistics {
  static constexpr Index inputs = 2;

  /// The other category's index among the predictors, or this one's own.
  Index partner = 0;
  /// Sorted. Each has this category's level in its high half and the partner's in its low, counting from 1.
  std::vector<std::uint64_t> keys{};
  std::vector<float> counts{};
  /// Of the targets less the mean of all, over their range.
  std::vector<float> sums{};
  /// The range of each input in training, to which it is clamped.
  std::array<double, inputs> least{};
  std::array<double, inputs> greatest{};

  bool operator==(const TargetStatistics&) const = default;
};

/// A column as a model knows it.
struct Variable {
  std::string name;
  /// The categories, or none for a number. Each is a one-hot input of a predictor, or a class of a target.
  std::vector<std::string> levels{};
  /// Whether rarer levels were left out of `levels`.
  bool has_others = false;
  /// The sorted digests of the rarer levels, and of a blank if a value was missing. A stored model may lack them.
  std::optional<std::vector<std::uint64_t>> others{};
  /// What a missing number is imputed with: the median.
  double fill = 0;
  /// Whether one more input says that the number was missing.
  bool marks_gaps = false;
  /// Whether the column had decimal commas in the training table.
  bool decimal_comma = false;
  /// Whether one input holds the level's index, or -1 for any other, for the net to embed.
  bool is_embedded = false;
  /// An embedded category's further inputs.
  std::vector<TargetStatistics> statistics{};

  /// The inputs that come before those of `statistics`.
  [[nodiscard]] Index plain_inputs() const {
    if (is_embedded) return 1;
    return levels.empty() ? (marks_gaps ? 2 : 1) : std::ssize(levels);
  }
  [[nodiscard]] Index inputs() const { return plain_inputs() + TargetStatistics::inputs * std::ssize(statistics); }
  bool operator==(const Variable&) const = default;
};

/// A name for each of the model's inputs, such as "age", "age missing" and "colour=red".
std::vector<std::string> input_names(const std::vector<Variable>& predictors);
std::vector<InputGroup> input_groups(const std::vector<Variable>& predictors);

/// What to do with a row that has a blank or a stray word. A target is never imputed.
enum class Missing { refuse, drop, impute };
/// Whether whole numbers in a target are amounts or classes.
enum class Task { automatic, regression, classification };

/// Each word of a list is a column's name, or else names between commas.
struct EncodeOptions {
  /// The only columns to use. By default, all that suit.
  std::vector<std::string> features{};
  std::vector<std::string> ignore{};
  /// Columns whose numbers are codes for categories.
  std::vector<std::string> categories{};
  Missing missing = Missing::refuse;
  LetterCase letter_case = LetterCase::unstated;
  Task task = Task::automatic;
  /// Under `Task::automatic`, takes any numbers as classes, and stray words among them as missing values.
  bool expects_classes = false;
  /// Keeps up to 65,536 levels of a category that has over 64, as an embedded input with `TargetStatistics`. Only a net
  /// with a hidden layer can take one.
  bool embeds_categories = false;
};

/// What was done about a table's missing values.
struct GapCounts {
  Index dropped_rows = 0;
  Index imputed_cells = 0;
};

struct EncodedTable {
  std::string path;
  std::vector<Variable> predictors;
  Variable target;
  /// Row-major [rows, the predictors' inputs], and [rows].
  std::vector<double> inputs;
  std::vector<double> targets;
  /// Each encoded row's index in the table, from 0.
  std::vector<Index> rows;
  /// Columns that were skipped as unsuitable, such as ids and dates.
  std::vector<std::string> set_aside;
  GapCounts gaps;

  [[nodiscard]] Index size() const { return std::ssize(rows); }
  [[nodiscard]] View<const double, 2> inputs_view() const;
};

/// Encodes a table for fitting a net to the `target` column, of numbers or classes. If `path` is an array
/// [rows, columns], such as .npy, `target` is the path of another, [rows].
EncodedTable read_training_set(const std::string& path, const std::string& target, const EncodeOptions& options = {},
                               const ReadOptions& reading = {});
/// Encodes a table for a linear regression with an intercept.
/// The target is a number, and each category loses its first level.
EncodedTable read_design_matrix(const std::string& path, const std::string& target, const EncodeOptions& options = {},
                                const ReadOptions& reading = {});
/// Encodes a table for a mixture: the columns of numbers alone, with no target and no missing-value indicators.
EncodedTable read_points(const std::string& path, const EncodeOptions& options = {}, const ReadOptions& reading = {});

}  // namespace incerta::io
