#include "host/io/data_table.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <span>
#include <unordered_set>

#include "host/io/cell_values.hpp"

namespace incerta::io {
namespace {

constexpr Index most_table_columns = 100'000;

struct EarlyRow {
  std::vector<std::string> cells;
  Index line;
  /// NumPy writes its header after "# ".
  bool commented;

  [[nodiscard]] bool has_numbers() const { return std::ranges::any_of(cells, is_number); }
};

// The first rows, after the last of any comments above them.
std::vector<EarlyRow> early_rows(std::string_view head, const Dialect& dialect, std::string_view name) {
  head = head.substr(0, whole_rows(head, dialect));
  std::vector<EarlyRow> early;
  Rows rows(head, dialect, name);
  while (std::ssize(early) < 3 * most_headings && rows.next()) {
    early.push_back({{rows.fields().begin(), rows.fields().end()}, rows.lines_read(), false});
  }
  std::string_view comment;
  Index comment_line = 0;
  for (Index line = 1; !early.empty() && line < early.front().line; ++line) {
    if (const std::string_view text = trimmed(take_line(head)); is_comment(text, dialect))
      comment = text, comment_line = line;
  }
  if (Rows words(trimmed(comment.substr(comment.empty() ? 0 : 1)), dialect, name);
      comment.find('"') == std::string_view::npos && words.next()) {
    early.insert(early.begin(), {{words.fields().begin(), words.fields().end()}, comment_line, true});
  }
  return early;
}

// As pandas names columns that have no names: 0, 1, 2, perhaps after a blank for its index.
bool counts_columns(const EarlyRow& row, const EarlyRow& next) {
  const std::span names = std::span(row.cells).subspan(row.cells.front().empty() ? 1 : 0);
  for (std::size_t column = 0; column < names.size(); ++column) {
    if (names[column] != std::to_string(column)) return false;
  }
  return names.size() > 1 || !std::ranges::all_of(next.cells.back(), is_digit);
}

// Without capitals and the marks that only part words. "Rh+" and "Rh-", or x and x', stay apart.
std::string key_of(std::string_view name) {
  std::string key;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const bool parts_words = std::string_view(" _.()").find(name[at]) != std::string_view::npos ||
                             (name[at] == '-' && at > 0 && at + 1 < name.size());
    if (!parts_words) key += static_cast<char>(std::tolower(static_cast<unsigned char>(name[at])));
  }
  return key;
}

bool is_summary(std::string_view cell) {
  return std::ranges::count(std::array{"total", "totals", "grandtotal", "sum", "average"}, folded(cell)) > 0;
}

// Null if there is none.
const EarlyRow* header_among(const std::vector<EarlyRow>& early, const std::vector<std::string>& wanted,
                             Header header) {
  if (header == Header::absent) return nullptr;
  std::unordered_set<std::string> sought;
  for (const std::string& name : wanted) {
    if (!is_number(name)) sought.insert(folded(name));
  }
  std::size_t usual_width = 0;
  for (std::size_t row = early.size() / 2; row < early.size(); ++row)
    usual_width = std::max(usual_width, early[row].cells.size());

  const EarlyRow* best = nullptr;
  std::pair<Index, bool> best_score{0, false};
  const auto first_numbers = std::find_if(early.begin(), early.end(), [&](const EarlyRow& row) {
    return !row.commented && row.has_numbers() && row.cells.size() >= usual_width;
  });
  for (auto row = early.begin(); row != early.end() && row - early.begin() <= most_headings; ++row) {
    const bool wide = row->commented ? row->cells.size() == usual_width : row->cells.size() >= usual_width;
    const Index matches =
        std::ranges::count_if(row->cells, [&](const std::string& cell) { return sought.contains(folded(cell)); });
    const bool above_numbers = row < first_numbers && !row->has_numbers();
    const std::pair score(row->commented && !wide ? 0 : matches,
                          wide && (above_numbers || (header == Header::present && !row->commented)));
    if (score > best_score || (score == best_score && best != nullptr && best->commented && above_numbers))
      best = &*row, best_score = score;
    if (row == first_numbers) break;
  }
  return best;
}

}  // namespace

DataTable::DataTable(const std::string& path, const std::vector<std::string>& wanted, Header header, Reading reading,
                     Batching batching)
    : file_(std::make_unique<TextFile>(path)), reading_(std::move(reading)), batching_(batching) {
  const TextFile& file = *file_;
  path_ = file.name();
  separator_ = separator_of(file.head());
  std::vector<EarlyRow> early = early_rows(file.head(), {separator_, true}, path_);
  // Blanks in a title or a name do not part the columns of a table that has only one.
  if (separator_ == ' ' && !early.empty() && early.back().cells.size() == 1) {
    separator_ = '\t';
    early = early_rows(file.head(), {separator_, true}, path_);
  }
  if (early.empty()) refuse(path_, "has no rows");

  Index skipped_lines = 0;
  if (const EarlyRow* found = header_among(early, wanted, header)) {
    names_ = found->cells;
    skipped_lines = found->line;
  } else {
    const auto widest =
        std::ranges::max_element(early, {}, [](const EarlyRow& row) { return row.commented ? 0 : row.cells.size(); });
    const auto first = std::find_if(early.begin(), widest,
                                    [](const EarlyRow& row) { return !row.commented && is_number(row.cells.front()); });
    if (header != Header::absent && first + 1 < early.end() && counts_columns(first[0], first[1])) {
      refuse(fmt::format("{}, line {}", path_, first->line),
             "this row may be data, or may number the columns; pass --no-header or --header");
    }
    skipped_lines = header == Header::absent ? 0 : first->line - 1;
    for (std::size_t column = 1; column <= widest->cells.size(); ++column) names_.push_back(std::to_string(column));
  }
  if (columns() > most_table_columns) refuse(path_, "has more than {} columns", most_table_columns);

  for (const std::string& name : wanted) wanted_.emplace(key_of(name), name);
  for (Index column = 0; column < columns(); ++column) by_key_.emplace(key_of(names_[column]), column);

  unread_ = std::make_unique<TextRows>(*file_, separator_);
  unread_->allow_marks();
  if (batching.keeps_blank_rows) unread_->keep_blank_rows();
  while ((has_more_ = unread_->next()) && unread_->lines_read() <= skipped_lines) {
  }
  if (!next_batch()) refuse(path_, "has no rows below its header");
}

// A batch does not end just before what may be a row of totals.
bool DataTable::next_batch() {
  if (!has_more_) return false;
  const Index most_rows = std::max<Index>(1, batching_.cells / (columns() + batching_.results));
  rows_before_ += rows();
  rows_.clear(), cell_ends_.resize(1), text_.clear();
  for (; has_more_ && (rows() < most_rows || (rows() / 2 < most_rows && is_summary(unread_->field(0))));
       has_more_ = unread_->next()) {
    add_row(*unread_);
    if (rows() % 4096 == 0 && reading_.progress) reading_.progress(file_->bytes().progress());
  }
  if (!has_more_) drop_totals();
  if (const Index line = unread_->comment_like_a_row(); !has_more_ && line > 0 && reading_.notice) {
    reading_.notice(fmt::format(
        "{}, line {}: this was passed over as a comment; if it is a row, put its first cell in quotes", path_, line));
  }
  return !rows_.empty();
}

void DataTable::add_row(const Rows& rows) {
  const Fields& fields = rows.fields();
  if (std::ssize(fields) > columns()) {
    rows.refuse_line("there are {} cells, but {} column names (is a name missing, or a separator not in quotes?)",
                     fields.size(), columns());
  }
  if (std::ranges::equal(fields, names_) && !is_number(names_.front())) return;  // Joined files repeat their header.
  blank_rows_ += fields.empty() ? 1 : 0;
  has_gaps_ = has_gaps_ || (!rows_.empty() && rows.lines_read() > rows_.back().line + 1);
  rows_.push_back({rows.lines_read(), std::ssize(cell_ends_) - 1});
  for (const std::string_view field : fields) {
    constexpr std::string_view no_break_space = "\u00A0";
    if (field.find(no_break_space[0]) == std::string_view::npos) {
      cell_ends_.push_back(text_.append(trimmed(field)).size());
      continue;
    }
    std::string plain(field);
    for (std::size_t at = 0; (at = plain.find(no_break_space, at)) != std::string::npos;) plain.erase(at, 1)[at] = ' ';
    cell_ends_.push_back(text_.append(trimmed(plain)).size());
  }
}

// A spreadsheet's last rows may sum up the others. The same word higher up makes it a name or a category instead.
void DataTable::drop_totals() {
  while (rows() > 1) {
    const Index last = rows() - 1;
    Index column = 0;
    while (column + 1 < columns() && cell(last, column).empty()) ++column;
    const std::string word = folded(cell(last, column));
    if (!is_summary(word)) return;
    for (Index row = 0; row < last; ++row) {
      if (folded(cell(row, column)) == word) return;
    }
    if (reading_.notice)
      reading_.notice(
          fmt::format("{}: {} is taken for a summary, and left out", place(last, column), shown(cell(last, column))));
    cell_ends_.resize(rows_.back().first_cell + 1);
    rows_.pop_back();
  }
}

std::string_view DataTable::cell(Index row, Index column) const {
  const Index at = rows_[row].first_cell + column;
  if (at >= (row + 1 < rows() ? rows_[row + 1].first_cell : std::ssize(cell_ends_) - 1)) return {};
  return std::string_view(text_).substr(cell_ends_[at], cell_ends_[at + 1] - cell_ends_[at]);
}

std::optional<Index> DataTable::find(std::string_view name) const {
  const auto [first, end] = by_key_.equal_range(key_of(name));
  const auto is_rival = [&](const auto& wanted) { return wanted.second != name; };
  const auto [first_wanted, end_wanted] = wanted_.equal_range(key_of(name));
  for (const bool loosely : {false, true}) {
    if (loosely && (name.empty() || std::any_of(first_wanted, end_wanted, is_rival))) break;
    const auto matches = [&](const auto& entry) { return loosely || names_[entry.second] == name; };
    if (std::count_if(first, end, matches) > 1) refuse(path_, "more than one column is named {}", shown(name));
    if (const auto found = std::find_if(first, end, matches); found != end) return found->second;
  }
  return std::nullopt;
}

Index DataTable::column(std::string_view name, std::string_view wanted_by) const {
  if (const auto found = find(name)) return *found;
  std::vector<std::string> listed = names_;
  std::stable_partition(listed.begin(), listed.end(),
                        [&](const std::string& own) { return folded(own).find(folded(name)) != std::string::npos; });
  listed.resize(std::min<Index>(columns(), 20));
  for (std::string& own : listed) own = shown(own);
  refuse(path_, "has no column {} for {}; its columns are {}{}", shown(name), wanted_by, fmt::join(listed, ", "),
         columns() > 20 ? " and more" : "");
}

std::string DataTable::place(Index row, Index column) const {
  return fmt::format("{}, line {} (row {}), column {}", path_, rows_[row].line, rows_before_ + row + 1,
                     shown(names_[column]));
}

}  // namespace incerta::io
