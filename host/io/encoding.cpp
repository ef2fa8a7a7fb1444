#include "host/io/encoding.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "host/io/cell_values.hpp"
#include "incerta/context.hpp"

namespace incerta::io {
namespace {

// Empty for a gap. 1, 1.0 and 1.0e+00 are one level. Among a predictor's words NA may be Namibia, and harms nothing as
// a level.
std::string level_in(std::string_view cell, bool is_target) {
  if (is_target && is_missing(cell) && cell != "-") return "";
  if (cell.find('.') != std::string_view::npos && cell.find_first_of("eE") != std::string_view::npos) {
    if (const auto value = parse_number<double>(cell)) return fmt::format("{}", *value);
  }
  const std::size_t mark = cell.find_first_of(".,");
  const bool zeros = mark != std::string_view::npos && mark > 0 && cell.size() - mark != 4 &&
                     cell.find_first_not_of('0', mark + 1) == std::string_view::npos && is_number(cell);
  return std::string(zeros ? cell.substr(0, mark) : cell);
}

// "Yes" and "YES" are one level, but single letters may well be told apart by case.
std::string key_of_level(const std::string& level) { return level.size() > 2 ? lower_case(level) : level; }

bool has_gap(const std::vector<const CodedColumn*>& columns, Index row) {
  return std::ranges::any_of(columns, [row](const CodedColumn* column) { return std::isnan(column->codes[row]); });
}

}  // namespace

Variable describe_numbers(const DataTable& table, Index column, Missing missing) {
  const char mark = decimal_mark_of(table, column);
  std::vector<double> numbers = numbers_in(table, column, mark);
  const bool gaps = std::erase_if(numbers, [](double number) { return std::isnan(number); }) > 0;
  if (numbers.empty())
    refuse(table.place(0, column), "{} is not a number, nor is any other cell of the column",
           shown(table.cell(0, column)));
  const auto middle = numbers.begin() + std::ssize(numbers) / 2;
  std::nth_element(numbers.begin(), middle, numbers.end());
  return {table.names()[column], {}, false, *middle, gaps && missing == Missing::impute, mark == ','};
}

Variable describe_levels(const DataTable& table, Index column, Index most_levels, bool is_target) {
  std::map<std::string, std::pair<Index, std::string>> seen;
  for (Index row = 0; row < table.rows(); ++row) {
    const std::string level = level_in(table.cell(row, column), is_target);
    if (!level.empty()) --seen.try_emplace(key_of_level(level), 0, level).first->second.first;
  }
  if (seen.empty()) refuse(table.place(0, column), "the whole column is blank");
  std::vector<std::pair<Index, std::string>> commonest_first;
  commonest_first.reserve(seen.size());
  for (const auto& entry : seen) commonest_first.push_back(entry.second);
  std::sort(commonest_first.begin(), commonest_first.end());

  Variable variable{table.names()[column], {}, std::ssize(seen) > most_levels};
  commonest_first.resize(std::min(std::ssize(seen), most_levels));
  for (const auto& entry : commonest_first) variable.levels.push_back(entry.second);
  std::ranges::sort(variable.levels, {}, [](const std::string& level) {
    return std::tuple(is_number(level) ? parse_real(level).value_or(HUGE_VAL) : HUGE_VAL, lower_case(level), level);
  });
  return variable;
}

CodedColumn code_column(const DataTable& table, Index column, const Variable& variable, bool is_target) {
  if (variable.levels.empty()) {
    return {column, numbers_in(table, column, decimal_mark_of(table, column, variable.decimal_comma ? ',' : '.'))};
  }
  std::unordered_map<std::string, double> places;
  for (Index place = 0; place < std::ssize(variable.levels); ++place)
    places[key_of_level(variable.levels[place])] = static_cast<double>(place);
  for (Index place = 0; place < std::ssize(variable.levels); ++place)
    places.try_emplace(lower_case(variable.levels[place]), place);

  CodedColumn coded{column, std::vector<double>(table.rows(), NAN)};
  for (Index row = 0; row < table.rows(); ++row) {
    const std::string level = level_in(table.cell(row, column), is_target);
    if (level.empty()) continue;
    auto found = places.find(level);
    if (found == places.end()) found = places.find(lower_case(level));
    coded.codes[row] = found != places.end() ? found->second : -1;
  }
  return coded;
}

void refuse_gaps(const DataTable& table, const std::vector<const CodedColumn*>& columns) {
  for (Index row = 0; row < table.rows(); ++row) {
    for (const CodedColumn* column : columns) {
      if (!std::isnan(column->codes[row])) continue;
      const std::string_view cell = table.cell(row, column->column);
      const std::string cause = cell.empty() ? "the cell is blank"
                                : is_missing(cell)
                                    ? fmt::format("{} marks a missing value", shown(cell))
                                    : fmt::format("{} is not a number like the rest of its column", shown(cell));
      refuse(table.place(row, column->column), "{}; mend it, or pass --missing drop|impute", cause);
    }
  }
}

std::vector<Index> complete_rows(const DataTable& table, const std::vector<const CodedColumn*>& columns) {
  std::vector<Index> rows;
  for (Index row = 0; row < table.rows(); ++row) {
    if (!has_gap(columns, row)) rows.push_back(row);
  }
  if (rows.empty()) refuse(table.path(), "every row has a missing value");
  return rows;
}

std::vector<double> encode(const std::vector<Variable>& predictors, const std::vector<CodedColumn>& columns,
                           const std::vector<Index>& rows) {
  Index width = 0;
  for (const Variable& predictor : predictors) width += predictor.inputs();
  if (16.0 * static_cast<double>(width * std::ssize(rows)) > available_host_memory()) {
    throw Error(ErrorCode::out_of_memory, fmt::format("{} rows of {} inputs do not fit in memory", rows.size(), width));
  }
  std::vector<double> inputs(width * rows.size());
  double* to = inputs.data();
  for (const Index row : rows) {
    for (std::size_t i = 0; i < predictors.size(); to += predictors[i++].inputs()) {
      const double code = columns[i].codes[row];
      if (predictors[i].levels.empty()) {
        to[0] = std::isnan(code) ? predictors[i].fill : code;
        if (predictors[i].marks_gaps) to[1] = std::isnan(code) ? 1 : 0;
      } else if (code >= 0) {
        to[static_cast<Index>(code)] = 1;
      }
    }
  }
  return inputs;
}

std::string class_order(const std::vector<std::string>& classes) {
  constexpr std::size_t most_named = 12;
  std::string text = "The classes are ";
  for (std::size_t c = 0; c < std::min(classes.size(), most_named); ++c)
    text += fmt::format("{}{} = {}", c > 0 ? ", " : "", c, printable(classes[c]));
  return classes.size() > most_named ? text + ", ..." : text;
}

std::vector<std::string> input_names(const std::vector<Variable>& predictors) {
  std::vector<std::string> names;
  for (const Variable& predictor : predictors) {
    if (predictor.levels.empty()) names.push_back(predictor.name);
    if (predictor.marks_gaps) names.push_back(predictor.name + " missing");
    for (const std::string& level : predictor.levels) names.push_back(predictor.name + "=" + level);
  }
  return names;
}

}  // namespace incerta::io
