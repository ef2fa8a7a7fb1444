#include "host/io/cell_values.hpp"

#include <algorithm>
#include <cmath>

namespace incerta::io {
namespace {

bool remove_either_end(std::string_view& text, std::string_view mark) {
  const bool before = text.starts_with(mark);
  if (!before && !text.ends_with(mark)) return false;
  text = trimmed(before ? text.substr(mark.size()) : text.substr(0, text.size() - mark.size()));
  return true;
}

// The digits without the marks between their groups of three, and with a decimal point.
std::optional<std::string> ungrouped(std::string_view text, char decimal_mark) {
  const std::string_view group_marks[] = {decimal_mark == '.' ? "," : ".", " ", "'", "\u00A0", "\u202F"};
  const auto digits_at_front = [&] { return std::min(text.size(), text.find_first_not_of("0123456789")); };
  std::string plain(text.substr(0, digits_at_front()));
  text.remove_prefix(plain.size());
  const bool may_group = !plain.empty() && plain.size() <= 3 && plain.front() != '0';
  for (const std::string_view mark : group_marks) {
    while (text.starts_with(mark)) {
      text.remove_prefix(mark.size());
      if (!may_group || digits_at_front() != 3) return std::nullopt;
      plain += text.substr(0, 3);
      text.remove_prefix(3);
    }
  }
  if (text.starts_with(decimal_mark)) return plain.append(".").append(text.substr(1));
  return plain.append(text);
}

std::optional<double> number_with(std::string_view text, char decimal_mark) {
  if (const auto plain = decimal_mark == '.' ? parse_number<double>(text) : std::nullopt) {
    return std::isfinite(*plain) ? plain : std::nullopt;
  }
  if (text.size() > 60) return std::nullopt;
  bool negative = text.size() > 2 && text.starts_with('(') && text.ends_with(')');  // As accounts write it.
  if (negative) text = text.substr(1, text.size() - 2);
  const auto remove_sign = [&] {
    for (const std::string_view sign : {"-", "\u2212", "+"}) {
      if (!negative && text.starts_with(sign)) negative = remove_either_end(text, sign) && sign != "+";
    }
  };
  remove_sign();
  for (const char* currency : {"$", "\u20AC", "\u00A3", "\u00A5"}) remove_either_end(text, currency);
  remove_sign();
  // Ledgers write 2.11-. But "5.-" is a round price, and "65-" may be a range.
  if (!negative && text.size() > 3 && text.ends_with('-') && is_digit(text.end()[-2]) &&
      text.find_first_of(".,") != std::string_view::npos) {
    negative = true;
    text.remove_suffix(1);
  }
  const double unit = text.ends_with('%') && remove_either_end(text, "%") ? 100 : 1;
  const std::optional<std::string> plain = ungrouped(text, decimal_mark);
  const auto number = plain && !plain->starts_with('-') ? parse_number<double>(*plain) : std::nullopt;
  if (!number || !std::isfinite(*number)) return std::nullopt;
  return (negative ? -*number : *number) / unit;
}

// The cells that only one decimal mark makes a number of.
struct MarkVotes {
  Index point = 0;
  Index comma = 0;

  void add(std::string_view cell) {
    if (cell.find_first_of(".,") == std::string_view::npos) return;
    const bool with_point = number_with(cell, '.').has_value();
    if (with_point != number_with(cell, ',').has_value()) ++(with_point ? point : comma);
  }
  [[nodiscard]] bool tied() const { return point == comma; }
  [[nodiscard]] char mark() const { return comma > point ? ',' : '.'; }
};

}  // namespace

char decimal_mark_of(const DataTable& table, Index column, char earlier_mark) {
  constexpr Index enough = 50;
  MarkVotes votes;
  std::optional<Index> marked;
  for (Index row = 0; row < table.rows() && votes.point + votes.comma < enough; ++row) {
    const std::string_view cell = table.cell(row, column);
    votes.add(cell);
    if (!marked && cell.find_first_of(".,") != std::string_view::npos && is_number(cell)) marked = row;
  }
  if (!votes.tied()) return votes.mark();
  for (Index cell = 0; cell < std::min<Index>(table.rows() * table.columns(), marked ? 20'000 : 200); ++cell) {
    votes.add(table.cell(cell / table.columns(), cell % table.columns()));
  }
  if (!marked) return votes.mark();
  const std::string_view example = table.cell(*marked, column);
  const bool has_comma = example.find(',') != std::string_view::npos;
  // Between commas, a quoted 1,2 elsewhere may as well be a list as a decimal.
  const bool doubtful = votes.tied() ? has_comma || table.separator() == ';' || earlier_mark == ','
                                     : votes.mark() == ',' && !has_comma && table.separator() == ',';
  if (!doubtful) return votes.mark();
  refuse(table.place(*marked, column),
         "{} may be a decimal or grouped thousands; save the column without grouping, or with another number of "
         "decimals",
         shown(example));
}

bool is_missing(std::string_view cell) {
  if (cell.empty() || cell == "?" || cell == "-" || cell == "." || is_spreadsheet_error(cell)) return true;
  const std::string word = cell.size() <= 5 && !is_digit(cell.front()) ? folded(cell) : "";
  return word == "na" || word == "nan" || word == "null";
}

bool is_number(std::string_view cell) { return number_with(cell, '.') || number_with(cell, ','); }

bool is_date(std::string_view cell) {
  constexpr std::string_view months =
      " january february march april may june july august september october november december";
  // Each run of digits becomes its length, and each month an m.
  std::string shape;
  for (std::size_t at = 0, end = 0; at < std::min<std::size_t>(cell.size(), 40); at = end) {
    const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
    const bool digits = is_digit(cell[at]);
    for (end = at + 1;
         end < cell.size() && (digits ? is_digit(cell[end]) : is_letter(cell[at]) && is_letter(cell[end]));)
      ++end;
    const bool month =
        !digits && end - at >= 3 &&
        months.find(std::string(" ").append(folded(cell.substr(at, end - at)))) != std::string_view::npos;
    shape += digits ? (end - at <= 2 ? '2' : end - at == 4 ? '4' : '9') : month ? 'm' : cell[at];
  }
  const auto shapes = {"4-2-2", "4/2/2", "4.2.2", "2/2/2",  "2/2/4",  "2-2-2", "2-2-4", "2.2.4", "2.2.2", "2:2",
                       "2-m-",  "2 m 4", "2 m 2", "2. m 4", "m 2, 4", "m 2 4", "m-2",   "m 4",   "2/m/",  "2m4"};
  return shape == "4-2" || shape == "2/4" ||
         std::ranges::any_of(shapes, [&](const char* start) { return shape.starts_with(start); });
}

std::vector<double> numbers_in(const DataTable& table, Index column, char decimal_mark) {
  std::vector<double> numbers(table.rows());
  for (Index row = 0; row < table.rows(); ++row) {
    numbers[row] = number_with(table.cell(row, column), decimal_mark).value_or(NAN);
    if (std::fabs(numbers[row]) > 1e100) refuse(table.place(row, column), "{} is beyond 1e100 in size", numbers[row]);
  }
  return numbers;
}

}  // namespace incerta::io
