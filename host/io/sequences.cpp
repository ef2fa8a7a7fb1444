#include "host/io/sequences.hpp"

#include <algorithm>
#include <numeric>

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

std::string_view word_in(const Rows& rows, std::size_t column) {
  const std::string_view word = rows.field(column);
  if (word.empty() || is_spreadsheet_error(word)) rows.refuse_line("column {} has no value", column + 1);
  return word;
}

Sequences read_lines(TextRows& rows, Header header) {
  if (header == Header::present) rows.next();
  WordList words;
  std::vector<Index> offsets{0};
  while (rows.next()) {
    for (std::size_t column = 0; column < rows.fields().size(); ++column) words.add(word_in(rows, column));
    offsets.push_back(words.size());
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

Sequences read_table(TextRows& rows, const SequenceOptions& options) {
  const auto column_of = [&](const std::string& name) {
    const auto matches = [&](std::string_view heading) { return folded(heading) == folded(name); };
    return static_cast<std::size_t>(std::ranges::find_if(rows.fields(), matches) - rows.fields().begin());
  };
  Index row = 0;
  do {
    if (!rows.next() || ++row > most_headings)
      refuse(rows.name(), "has no header with a column named {}", shown(options.column));
  } while (column_of(options.column) == rows.fields().size());
  const std::size_t state_column = column_of(options.column);
  const std::size_t group_column = column_of(options.by);
  const bool grouped = !options.by.empty();
  if (grouped && group_column == rows.fields().size())
    rows.refuse_line("there is no column named {}", shown(options.by));

  WordList states;
  WordList groups;
  const std::size_t width = rows.fields().size();
  for (rows.allow_marks(); rows.next();) {
    if (rows.fields().size() > width)
      rows.refuse_line("there are {} fields here, but {} above", rows.fields().size(), width);
    states.add(word_in(rows, state_column));
    if (grouped) groups.add(word_in(rows, group_column));
  }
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
  TextRows rows(file);
  return options.column.empty() ? read_lines(rows, options.header) : read_table(rows, options);
}

}  // namespace incerta::io
