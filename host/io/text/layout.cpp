#include "host/io/text/layout.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "host/io/text/separator.hpp"

namespace incerta::io {
namespace {

constexpr std::size_t rows_sampled = 1000;
constexpr std::size_t most_titles = 40;

std::size_t distinct_names(const Row& row) {
  std::set<std::string_view> names(row.begin(), row.end());
  return names.size() - names.count("");
}

bool repeats_a_name(const Row& row) { return distinct_names(row) + std::ranges::count(row, "") < row.size(); }

// A column is of numbers, or of dates, if half of the cells that it has are.
std::vector<CellKind> kinds_of_columns(std::span<const SampledRow> body, std::size_t columns) {
  std::vector<CellKind> kinds(columns);
  for (std::size_t column = 0; column < columns; ++column) {
    Index counts[4] = {};
    for (const SampledRow& row : body) ++counts[static_cast<int>(kind_of(row[column]))];
    const auto [missing, words, numbers, dates] = counts;
    if (numbers + dates >= std::max<Index>(words, 1)) {
      kinds[column] = dates > numbers ? CellKind::date : CellKind::number;
    } else if (words > 0) {
      kinds[column] = CellKind::word;
    }
  }
  return kinds;
}

// Tells titles and headers from data, by how each row fits the columns below it.
class HeaderSearch {
 public:
  HeaderSearch(std::span<const SampledRow> rows, const TextFormat& format, const LayoutHints& hints, TextLayout& layout)
      : rows_(rows), format_(format), hints_(hints), layout_(layout), width_(usual_width(rows)) {
    for (const SampledRow& row : body_of(rows)) {
      if (row.width == width_ || hints.is_ragged) columns_ = std::max(columns_, row.cells.size());
    }
    layout.kinds = kinds_of_columns(body_of(rows), columns_);
    has_values_ = layout.columns_of_values() > 0;
  }

  /// Sets the header and any doubt about it, and returns the first row of data.
  std::size_t run() {
    const auto found = format_.has_header == false ? std::nullopt : best_header();
    std::size_t first = found ? *found + 1 : 0;
    if (found) layout_.header = rows_[*found].cells;
    while (found && first + 1 < rows_.size() && is_subheading(rows_[first])) ++first;
    while (!found && first + 1 < rows_.size() && is_title(first)) ++first;
    const bool is_named = found && !repeats_a_name(layout_.header);
    if (first < rows_.size() && format_.has_header != false && !is_named) {
      const bool is_unusual = first + 1 < rows_.size() && (has_values_ || !found) && is_unlike_the_rest(first);
      const bool is_header = format_.has_header ? is_unusual || !found : !found && heads_an_index(first);
      if (is_header) return take_header(first, first + 1);
      layout_.header_in_doubt = !format_.has_header && (is_unusual || (!has_values_ && rows_.size() == 1));
    }
    return found ? take_header(*found, first) : first;
  }

  /// Whether a comment's words, just above the data, are as many as the columns and could name them.
  [[nodiscard]] bool is_header(const SampledRow& comment) const {
    return comment.cells.size() == columns_ && fit(comment).values == 0 &&
           (has_values_ || hints_.count_names(comment.cells) > 0);
  }

 private:
  [[nodiscard]] TextLayout::Fit fit(const SampledRow& row) const { return layout_.fit_of(row.fields()); }
  [[nodiscard]] bool follows_empty_line(std::size_t row) const {
    return row > 0 && rows_[row].line > rows_[row - 1].end.lines + 1;
  }

  // R leaves out the heading of its row names, which are in quotes or, in a square table, the other headings.
  [[nodiscard]] bool lacks_index_heading(std::size_t at) const {
    const SampledRow& row = rows_[at];
    const auto names_a_row = [&](const SampledRow& own) { return std::ranges::count(row.cells, own[0]) > 0; };
    return row.width + 1 == width_ && at + 1 < rows_.size() &&
           ((row.are_quoted[0] && rows_.back().are_quoted[0]) ||
            (width_ > 2 && std::ranges::all_of(rows_.subspan(at + 1), names_a_row)));
  }

  [[nodiscard]] bool is_full(std::size_t at) const {
    const SampledRow& row = rows_[at];
    const bool is_spaced = layout_.dialect.separator == ' ';
    const std::size_t filled = row.cells.size() - std::count(row.cells.begin() + 1, row.cells.end(), "");
    return lacks_index_heading(at) ||
           ((is_spaced ? row.width == width_ : row.width >= columns_) && 2 * filled > columns_);
  }

  // Whether one of a row's words comes again in the same column, other than in a repeat of the whole row.
  [[nodiscard]] bool has_recurring_word(const SampledRow& row) const {
    const auto shares_a_word = [&](const SampledRow& other) {
      for (std::size_t column = 0; column < std::min(row.cells.size(), other.cells.size()); ++column) {
        if (row[column] == other[column] && kind_of(row[column]) == CellKind::word) return other.cells != row.cells;
      }
      return false;
    };
    return std::any_of(&row + 1, rows_.data() + rows_.size(), shares_a_word);
  }

  // The fullest row of words above the first row of data, with most of the names that are looked for.
  [[nodiscard]] std::optional<std::size_t> best_header() const {
    std::optional<std::size_t> best;
    std::tuple<bool, Index, std::size_t> best_score;
    Index records = 0;
    for (std::size_t at = 0; at < std::min(rows_.size(), format_.skip_rows ? 1 : most_titles); ++at) {
      const SampledRow& row = rows_[at];
      const auto [values, words] = fit(row);
      const Index names = hints_.count_names(row.cells);
      // Details of an export may look like data, but an empty line separates them from the header.
      const bool may_head =
          records == 0 ||
          (names > 0 && values == 0 && std::get<1>(best_score) == 0 &&
           (follows_empty_line(at) || (!has_values_ && records == 1 && !has_recurring_word(rows_[at - 1]))));
      const std::tuple score(is_full(at), names, distinct_names(row.cells));
      const bool wins_tie = names > 0 ? has_values_ : follows_empty_line(at) || columns_ == 1;
      // Below a whole header, a cell of data may happen to be one of the names.
      const bool is_headed = values > 0 && std::get<0>(best_score) && std::get<1>(best_score) > 0;
      if (may_head && !is_headed && (names > 0 || (is_full(at) && values == 0 && words > 0)) &&
          (!best || score > best_score || (score == best_score && wins_tie))) {
        best = at;
        best_score = score;
      }
      const bool is_record = has_values_ ? values > 0 && words == 0 : true;
      records += is_record && (is_full(at) || (hints_.is_ragged && has_values_)) ? 1 : 0;
    }
    return best;
  }

  // Whether a row is a ruled line, a row of units, or a further level of the header. A row with a label of its own is
  // data with missing values.
  [[nodiscard]] bool is_subheading(const SampledRow& row) const {
    const auto is_rule = [](const std::string& cell) {
      return cell.size() != 1 && cell.find_first_not_of("-=:+") == std::string::npos;
    };
    if (std::ranges::all_of(row.cells, is_rule)) return true;
    const auto [values, words] = fit(row);
    if (!has_values_ || values > 0 || has_recurring_word(row)) return false;
    if (repeats_a_name(layout_.header)) return true;
    const auto is_bracketed = [](const std::string& cell) { return cell.starts_with('(') || cell.starts_with('['); };
    const bool has_labels = layout_.kinds[0] == CellKind::word;
    const bool names_the_dates = layout_.kinds[0] == CellKind::date && row.cells.size() == 1;
    return words > 0 && (std::ranges::any_of(row.cells, is_bracketed) || names_the_dates ||
                         (has_labels ? is_missing(row[0]) : words > 1));
  }

  [[nodiscard]] bool is_title(std::size_t at) const {
    const auto [values, words] = fit(rows_[at]);
    if (format_.skip_rows || at >= most_titles || hints_.is_ragged || is_full(at) || has_recurring_word(rows_[at]))
      return false;
    return has_values_ ? values == 0 || words > 0 : rows_[at].cells.size() == 1 || follows_empty_line(at + 1);
  }

  // Whether a row starts with a blank above a column that has no other, as pandas heads its index.
  [[nodiscard]] bool heads_an_index(std::size_t at) const {
    const auto starts_blank = [](const SampledRow& row) { return row[0].empty(); };
    const auto below = rows_.subspan(at + 1);
    const auto is_whole = [](const std::string& cell) { return !is_number(cell) || parse_id(cell); };
    const bool counts = !below.empty() && (layout_.kinds[0] != CellKind::number || parse_id(below[0][0]));
    return starts_blank(rows_[at]) && counts && std::ranges::none_of(below, starts_blank) &&
           std::ranges::all_of(rows_[at].cells, is_whole) &&
           (!has_values_ || rows_[at][1] == "0" || rows_[at][1] == below[0][0] || is_unlike_the_rest(at));
  }

  // Whether a row's numbers may be headings, such as years or 0, 1, 2: whole, in order, and unlike those below them.
  [[nodiscard]] bool has_numeric_headings(std::size_t at) const {
    constexpr double significance_level = 0.01;
    const auto below = rows_.subspan(at + 1);
    std::vector<double> headings;
    double likelihood = 1;
    for (std::size_t column = 0; column < columns_; ++column) {
      if (!is_number(rows_[at][column])) continue;
      if (!parse_id(rows_[at][column])) return false;
      const double heading = parse_real(rows_[at][column]).value_or(0);
      headings.push_back(heading);
      std::vector<double> numbers;
      for (const SampledRow& row : below) {
        if (const auto number = number_in(row[column], Decimal::unknown)) numbers.push_back(*number);
      }
      if (numbers.empty()) return true;
      const auto [least, greatest] = std::ranges::minmax(numbers);
      const bool is_far = heading < 2 * least - greatest || heading > 2 * greatest - least;
      const bool is_unusual = is_far || std::ranges::none_of(numbers, [](double x) { return x == std::floor(x); });
      if (is_unusual) likelihood /= static_cast<double>(numbers.size());
    }
    if (headings.empty()) return false;
    const bool rises = std::ranges::adjacent_find(headings, std::greater_equal()) == headings.end();
    const bool falls = std::ranges::adjacent_find(headings, std::less_equal()) == headings.end();
    const auto count = static_cast<double>(headings.size());
    const bool is_run = (rises || falls) && std::fabs(headings.back() - headings[0]) + 1 == count;
    const bool are_years = headings[0] >= 1900 && headings[0] <= 2100;
    if (is_run && headings[0] == 0 && headings.size() == columns_ && (columns_ > 1 || likelihood < 1)) return true;
    return (rises || falls) && likelihood < (is_run && (are_years || count > 1) ? 1 : significance_level) &&
           (count > 1 || are_years);
  }

  [[nodiscard]] bool is_unlike_the_rest(std::size_t at) const {
    if (!has_values_ || fit(rows_[at]).words > 0) return !has_recurring_word(rows_[at]);
    return !has_recurring_word(rows_[at]) && has_numeric_headings(at);
  }

  // Names that repeat are told apart by the header's other rows, and a blank one is named by a row below it.
  std::size_t take_header(std::size_t header, std::size_t first) {
    const Row& own = rows_[header].cells;
    Row names = own;
    std::size_t top = header;
    while (top > 0 && is_full(top - 1) && !follows_empty_line(top)) --top;
    const std::multiset<std::string_view> uses(own.begin(), own.end());
    for (std::size_t column = 0; column < own.size() && top + 1 < first; ++column) {
      if (!own[column].empty() && uses.count(own[column]) == 1) continue;
      names[column].clear();
      for (std::size_t at = own[column].empty() ? header : top; at < first; ++at)
        names[column] = trimmed(fmt::format("{} {}", names[column], rows_[at][column]));
    }
    if (lacks_index_heading(header)) names.insert(names.begin(), "");
    layout_.header = std::move(names);
    layout_.header_is_comment = rows_[header].has_comment_mark;
    return first;
  }

  std::span<const SampledRow> rows_;
  const TextFormat& format_;
  const LayoutHints& hints_;
  TextLayout& layout_;
  /// The fields of a usual row, and those up to the last that holds anything.
  std::size_t width_;
  std::size_t columns_ = 0;
  bool has_values_ = false;
};

Decimal decimal_of(const TextLayout& layout, const TextFormat& format) {
  DecimalVotes votes;
  for (const SampledRow& row : layout.sample) {
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      if (column >= layout.kinds.size() || layout.kinds[column] == CellKind::number) votes.add(row[column]);
    }
  }
  const Decimal shown = votes.verdict(layout.dialect.separator);
  if (!format.decimal || (format.is_secondary && votes.point + votes.comma > 0)) return shown;
  return format.decimal == ',' ? Decimal::comma : Decimal::point;
}

// The last comment above `line`, without its mark.
std::vector<SampledRow> comment_above(std::string_view head, TextPosition start, Index line, const Dialect& dialect) {
  std::vector<SampledRow> words;
  std::string_view rest = head.substr(start.bytes);
  for (Index number = start.lines + 1; number < line; ++number) {
    const std::string_view text = trimmed(take_line(rest));
    if (!is_comment(text, dialect)) continue;
    words = sample_rows(trimmed(text.substr(1)), {}, {dialect.separator, Comments::none}, 1);
    for (SampledRow& row : words) row.end = {head.size() - rest.size(), number};
  }
  return words;
}

}  // namespace

TextLayout::Fit TextLayout::fit_of(std::span<const std::string_view> row) const {
  Fit fit;
  for (std::size_t column = 0; column < std::min(row.size(), kinds.size()); ++column) {
    const CellKind kind = is_value(kinds[column]) ? kind_of(row[column]) : CellKind::missing;
    if (kind == CellKind::missing) continue;
    if (kind == kinds[column]) {
      ++fit.values;
    } else {
      ++fit.words;
    }
  }
  return fit;
}

Index TextLayout::columns_of_values() const { return std::ranges::count_if(kinds, is_value); }

TextLayout layout_of(std::string_view head, const std::string& name, const TextFormat& format,
                     const LayoutHints& hints) {
  TextLayout layout;
  std::string_view rest = head;
  for (; layout.start.lines < format.skip_rows && !rest.empty(); ++layout.start.lines) take_line(rest);
  std::optional<char> separator = format.separator;
  if (std::string_view below = rest; lower_case(rest.substr(0, 4)) == "sep=" && take_line(below).size() == 5) {
    separator = separator.value_or(rest[4]);  // Excel's way to state the separator.
    rest = below;
    ++layout.start.lines;
  }
  layout.start.bytes = head.size() - rest.size();
  require_text(rest, name, layout.start.lines, Comments::all);

  Dialect& dialect = layout.dialect;
  dialect.has_braces = hints.has_braces;
  dialect.separator = separator ? *separator : separator_of(head, layout.start, name, format, hints);
  dialect.comments = Comments::unless_like_rows;
  if (format.has_comments) dialect.comments = *format.has_comments ? Comments::all : Comments::none;
  std::vector<SampledRow> rows = sample_rows(head, layout.start, dialect, rows_sampled);
  if (rows.empty()) return layout;

  HeaderSearch search(rows, format, hints, layout);
  const std::size_t first = search.run();
  if (first > 0) layout.start = rows[first - 1].end;
  if (layout.header.empty() && format.has_header != false) {
    for (const SampledRow& comment : comment_above(head, layout.start, rows[first].line, dialect)) {
      if (!search.is_header(comment)) continue;
      layout.header = comment.cells;
      layout.start = comment.end;
      layout.header_is_comment = true;
      layout.header_in_doubt = false;
    }
  }
  rows.erase(rows.begin(), rows.begin() + static_cast<Index>(first));
  layout.sample = std::move(rows);
  dialect.decimal = decimal_of(layout, format);
  return layout;
}

void ask_about_header(const TextLayout& layout, const std::string& name, const TextFormat& format) {
  refuse(place_of_line(name, layout.sample[0].line), "this row may be a header or data; {}",
         advice_for(format, "[[has_header=true]] or [[has_header=false]]"));
}

}  // namespace incerta::io
