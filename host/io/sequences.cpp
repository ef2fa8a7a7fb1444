#include "host/io/sequences.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_map>

#include "host/io/cell_values.hpp"
#include "host/io/headings.hpp"
#include "host/io/text_file.hpp"

namespace incerta::io {
namespace {

// Words in the order of the file, kept as handles.
class WordList {
 public:
  void add(std::string_view word) {
    pending_.emplace_back(word);
    if (pending_.size() == batch) flush();
  }
  [[nodiscard]] Index size() const { return std::ssize(handles) + std::ssize(pending_); }

  // Turns each handle into its word's place among the ids: in order of value if all are whole numbers.
  NodeIds finish() {
    flush();
    NodeIds words = table_.finish({handles}, 1);
    std::vector<std::uint64_t> numbers;
    for (Index word = 0; word < words.size(); ++word) {
      const auto number = parse_id(words.text_of(word));
      if (!number) return words;
      numbers.push_back(*number);
    }
    std::vector<Handle> places(numbers.size());
    table_.add(numbers, places);
    NodeIds ids = table_.finish({places}, 1);
    for (Handle& handle : handles) handle = places[handle];
    return ids;
  }

  std::vector<Handle> handles;

 private:
  static constexpr std::size_t batch = 4096;

  void flush() {
    const Fields words(pending_.begin(), pending_.end());
    handles.resize(handles.size() + words.size());
    table_.add(words, std::span(handles).last(words.size()));
    pending_.clear();
  }

  IdTable table_;
  std::vector<std::string> pending_;
};

bool is_missing(std::string_view word) {
  return word.empty() || word == "NA" || word == "NaN" || word == "nan" || is_spreadsheet_error(word);
}

// A column with gaps is saved as floats, so "1.0" is the state 1.
std::string_view word_in(const Rows& rows, std::size_t column) {
  const std::string_view word = rows.field(column);
  if (is_missing(word))
    rows.refuse_line("column {} has no value{}", column + 1, word.empty() ? "" : ", but " + shown(word));
  const std::string_view whole = word.substr(0, word.size() - (word.ends_with(".0") ? 2 : 0));
  return parse_id(whole) ? whole : word;
}

// Where many lines have one word, and the others never consist of such words alone, blanks are parts of names.
char separator_of_sequences(std::string_view head) {
  if (const char separator = separator_of(head); separator != ' ') return separator;
  std::set<std::string_view> lone;
  std::vector<Fields> others;
  std::size_t count = 0;
  Rows rows(head, {}, "");
  for (; count < 200 && rows.next(); ++count) {
    if (rows.fields().size() == 1) lone.insert(rows.field(0));
    if (rows.fields().size() > 1) others.push_back(rows.fields());
  }
  const auto is_lone = [&](std::string_view word) { return lone.contains(word); };
  const auto is_one_state = [&](const Fields& words) {
    return words.size() <= 4 && !std::ranges::all_of(words, is_lone) && !looks_numeric(words[0]);
  };
  return 3 * others.size() <= 2 * count && std::ranges::all_of(others, is_one_state) ? '\t' : ' ';
}

Sequences read_lines(TextRows& rows, Header header) {
  WordList words;
  std::vector<Index> offsets{0};
  std::size_t first_column = 0;
  for (bool at_top = true; rows.next(); at_top = false) {
    if (at_top && header != Header::absent && rows.field(0).empty()) {
      header = Header::present;
      first_column = 1;  // After a row index.
    }
    if (at_top && header == Header::present) {
      if (heads_ids(rows.field(0))) first_column = 1;
      continue;
    }
    std::size_t end = rows.fields().size();
    while (end > 1 && is_missing(rows.field(end - 1))) --end;
    for (std::size_t column = first_column; column < end; ++column) {
      const bool arrow = column % 2 == 1 && (rows.field(column) == ">" || rows.field(column) == "->");
      if (!arrow) words.add(word_in(rows, column));
    }
    if (words.size() > offsets.back()) offsets.push_back(words.size());
  }
  if (words.size() < 2) refuse(rows.name(), "has no step from one state to another");
  Sequences sequences{words.finish(), std::move(words.handles), std::move(offsets)};

  const auto first_line = std::span(sequences.observed).first(sequences.offsets[1]);
  const auto rest = std::span(sequences.observed).subspan(first_line.size());
  std::vector<bool> in_first_line(sequences.states.size());
  for (const Handle state : first_line) in_first_line[state] = true;
  if (header == Header::unstated && !rest.empty() && sequences.states.are_text() &&
      std::ranges::none_of(rest, [&](Handle state) { return in_first_line[state]; })) {
    refuse(rows.name(),
           "is the first line a header? No other has its words. Pass --header or --no-header, or --column");
  }
  if (sequences.offsets.size() > sequences.observed.size()) sequences.offsets = {0, std::ssize(sequences.observed)};
  return sequences;
}

// Whether the first column of year-month-day dates only ever falls within a sequence, as in an export of the newest
// first.
class DateWatch {
 public:
  void add(std::string_view sequence, const Fields& row) {
    if (rises_) return;
    const auto date = std::ranges::find_if(
        row, [](std::string_view cell) { return cell.size() >= 7 && cell[4] == '-' && is_date(cell); });
    if (date == row.end()) return;
    std::string& last = last_of_[std::string(sequence)];
    rises_ = !last.empty() && *date > last;
    falls_ = falls_ || *date < last;
    last = *date;
  }
  [[nodiscard]] bool runs_backward() const { return falls_ && !rises_; }

 private:
  std::unordered_map<std::string, std::string> last_of_;
  bool rises_ = false;
  bool falls_ = false;
};

Sequences read_table(TextRows& rows, const SequenceOptions& options) {
  const auto column_headed = [&](const std::string& name) {
    return column_named(rows.fields(), name).value_or(rows.fields().size());
  };
  Index row = 0;
  do {
    if (!rows.next() || ++row > most_headings)
      refuse(rows.name(), "has no header with a column named {}", shown(options.column));
  } while (column_headed(options.column) == rows.fields().size());
  const std::size_t state_column = column_headed(options.column);
  const std::size_t group_column = column_headed(options.by);
  const bool grouped = !options.by.empty();
  if (grouped && group_column == rows.fields().size())
    rows.refuse_line("there is no column named {}", shown(options.by));

  WordList states;
  WordList groups;
  DateWatch dates;
  const std::size_t width = rows.fields().size();
  for (rows.allow_marks(); rows.next();) {
    if (rows.fields().size() > width)
      rows.refuse_line("there are {} fields here, but {} above", rows.fields().size(), width);
    states.add(word_in(rows, state_column));
    if (grouped) groups.add(word_in(rows, group_column));
    dates.add(grouped ? rows.field(group_column) : "", rows.fields());
  }
  if (dates.runs_backward())
    refuse(rows.name(), "its dates run from the newest, so each step would be reversed; sort the rows by date");
  if (states.size() < 2) refuse(rows.name(), "has no step from one state to another");
  Sequences sequences{states.finish(), states.handles, {0, states.size()}};
  if (!grouped) return sequences;

  // The rows of one sequence need not be together, but keep their order.
  sequences.offsets.assign(groups.finish().size() + 1, 0);
  for (const Handle group : groups.handles) ++sequences.offsets[group];
  std::partial_sum(sequences.offsets.begin(), sequences.offsets.end(), sequences.offsets.begin());
  for (Index at = states.size(); at-- > 0;)
    sequences.observed[--sequences.offsets[groups.handles[at]]] = states.handles[at];
  return sequences;
}

}  // namespace

Sequences read_sequences(const std::string& path, const SequenceOptions& options) {
  TextFile file(path);
  TextRows rows(file, separator_of_sequences(file.head()));
  return options.column.empty() ? read_lines(rows, options.header) : read_table(rows, options);
}

}  // namespace incerta::io
