#include "host/io/text/separator.hpp"

#include <algorithm>

namespace incerta::io {
namespace {

constexpr std::size_t rows_tried = 200;

struct Candidate {
  char separator;
  std::vector<SampledRow> rows;
  std::size_t width = usual_width(rows);
  /// The sort key, least first: minus the number of headings found, and then the cost of the rows that fit badly.
  std::pair<Index, Index> penalty{};
};

std::string_view name_of_separator(char separator) {
  constexpr std::string_view names[] = {"tab", "semicolon", "bar", "comma", "space", "none"};
  return names[std::min<std::size_t>(std::string_view("\t;|, ").find(separator), 5)];
}

// Whether a cell that is no number holds `other` where that seems to separate two fields.
bool holds_separator(std::string_view cell, char own, char other) {
  if (own != '\t' && contains(cell, std::string{other, '"'})) return true;
  if (other == ' ') {
    const Fields words = words_of(cell);
    const auto are_fields = [](auto left, auto right) { return is_number(left) && (is_number(right) || right == "#"); };
    return std::ranges::adjacent_find(words, are_fields) != words.end();
  }
  if (own == '\t') return cell.ends_with(other);  // Tabs allow any text, but may only pad another separator.
  for (std::size_t at = cell.find(other); at != std::string_view::npos; at = cell.find(other, at + 1)) {
    if (other != ',' || !cell.substr(at + 1).starts_with(' ')) return true;
  }
  return false;
}

std::pair<Index, Index> penalty_of(const Candidate& own, const std::vector<Candidate>& all, const LayoutHints& hints) {
  constexpr Index title_cost = 1;
  constexpr Index row_cost = 10;
  constexpr Index unsplit_cost = 50;
  const auto hides_a_separator = [&](const SampledRow& row) {
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      const auto shows = [&](const Candidate& other) {
        return other.separator != own.separator && holds_separator(row[column], own.separator, other.separator);
      };
      if (row.are_quoted[column]) continue;
      if (row[column].starts_with('"') && own.separator != '\t') return true;
      if (std::ranges::any_of(all, shows) && !is_value(kind_of(row[column]))) return true;
    }
    return false;
  };
  const auto first = std::ranges::find(own.rows, own.width, &SampledRow::width);
  // What would be a title may be a row of data, or the header, under another separator.
  const auto is_data_elsewhere = [&](const SampledRow& title) {
    const bool stands_apart = (&title)[1].line > title.line + 1 && std::ranges::none_of(title.cells, is_number);
    return !stands_apart && std::ranges::any_of(all, [&](const Candidate& other) {
      const auto row = std::ranges::find(other.rows, title.line, &SampledRow::line);
      const auto fits = [&](const SampledRow& one) { return one.width == other.width; };
      return row != other.rows.end() && std::all_of(row, other.rows.end(), fits) &&
             std::ranges::any_of(row->cells, is_number);
    });
  };
  const bool is_headed_by_tabs = own.separator == '\t' && std::ranges::none_of(first->cells, is_number);
  Index cost = 0;
  for (const SampledRow& row : std::span(own.rows.begin(), first))
    cost += is_headed_by_tabs ? 0 : is_data_elsewhere(row) ? unsplit_cost : title_cost;
  for (const SampledRow& row : std::span(first, own.rows.end())) {
    if (row.width != own.width) cost += row.width > 1 || hints.is_ragged ? row_cost : unsplit_cost;
    if (hides_a_separator(row)) cost += row_cost;
  }
  return {hides_a_separator(*first) ? 0 : -hints.count_names(first->cells), cost};
}

// A separator within numbers or dates, as in 1,5 or 1 Jan 2024, may leave the file with one column.
bool has_one_column(const std::vector<SampledRow>& lines, const Candidate& best, const std::string& name,
                    const TextFormat& format, const LayoutHints& hints) {
  const auto is_whole_value = [](const SampledRow& line) { return kind_of(line[0]) != CellKind::word; };
  const auto is_split = [](const SampledRow& row) { return row.width > 1; };
  const auto first_split = std::ranges::find_if(best.rows, is_split);
  const auto first_value = std::ranges::find_if(lines, is_whole_value);
  if (first_value == lines.end() || !std::all_of(first_value, lines.end(), is_whole_value)) {
    return std::ranges::any_of(lines, [&](const SampledRow& line) { return hints.count_names(line.cells) > 0; }) &&
           best.penalty.first == 0 && best.separator == ' ';
  }
  if (!std::all_of(first_split, best.rows.end(), is_split) ||
      (format.decimal == best.separator && !format.is_secondary))
    return true;
  if (first_value == lines.begin()) return false;
  const SampledRow& heading = first_value[-1];
  if (hints.count_names(heading.cells) > 0) return true;
  if (first_split->line <= heading.line || heading.line + 1 < first_value->line) return false;
  refuse(place_of_line(name, first_value->line), "{} may be one value or several; {}", shown((*first_value)[0]),
         advice_for(format, fmt::format("[[separator=none]] or [[separator={}]]", name_of_separator(best.separator))));
}

}  // namespace

char separator_of(std::string_view head, TextPosition start, const std::string& name, const TextFormat& format,
                  const LayoutHints& hints) {
  if (hints.most_columns == 1) return '\0';
  Comments comments = format.has_comments == false ? Comments::none : Comments::all;
  if (sample_rows(head, start, {'\0', comments}, 1).empty()) comments = Comments::unless_like_rows;
  std::vector<Candidate> candidates;
  for (const char separator : {'\t', ';', '|', ',', ' '}) {
    if (separator != ' ' && !contains(head, {&separator, 1})) continue;
    candidates.push_back({separator, sample_rows(head, start, {separator, comments}, rows_tried)});
  }
  const auto is_split = [](const SampledRow& row) { return row.cells.size() > 1; };
  const auto splits_most = [&](const Candidate& own) {
    const auto body = body_of(own.rows);
    return 2 * std::ranges::count_if(body, is_split) > std::ssize(body);
  };
  // Rows that are mostly blank are split by their width alone, below a header that is split in full.
  const auto splits_all = [&](const Candidate& own) {
    const auto is_wide = [](const SampledRow& row) { return row.width > 1; };
    return std::ranges::all_of(body_of(own.rows), is_wide) && std::ranges::any_of(own.rows, is_split);
  };
  const bool any_splits = std::ranges::any_of(candidates, splits_most) || std::ranges::any_of(candidates, splits_all);
  std::erase_if(candidates, [&](const Candidate& own) {
    if (any_splits) return !splits_most(own) && !splits_all(own);
    const auto names_columns = [&](const SampledRow& row) { return is_split(row) && hints.count_names(row.cells) > 0; };
    const bool is_needed = hints.least_columns > 1 && std::ranges::any_of(own.rows, is_split);
    return !is_needed && (own.separator == ' ' || std::ranges::none_of(own.rows, names_columns));
  });
  if (candidates.empty()) return hints.least_columns > 1 ? ' ' : '\0';

  for (Candidate& own : candidates) own.penalty = penalty_of(own, candidates, hints);
  std::ranges::stable_sort(candidates, {}, &Candidate::penalty);
  const Candidate& best = candidates[0];
  if (best.separator == '\t') return '\t';
  if (candidates.size() > 1 && candidates[1].penalty == best.penalty) {
    refuse(name, "its fields may be parted in two ways; {}",
           advice_for(format, fmt::format("[[separator={}]] or [[separator={}]]", name_of_separator(best.separator),
                                          name_of_separator(candidates[1].separator))));
  }
  const bool is_single =
      hints.least_columns == 1 &&
      has_one_column(sample_rows(head, start, {'\0', comments}, rows_tried), best, name, format, hints);
  return is_single ? '\0' : best.separator;
}

}  // namespace incerta::io
