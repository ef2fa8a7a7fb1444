#include "host/io/markov/sequences.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "host/io/text/headings.hpp"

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
  NodeIds finish(LetterCase rule, const Place& place) {
    flush();
    NodeIds words = merge_spellings(table_.finish({handles}, 1), rule, place);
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

  // Each word takes the commonest of the spellings that are alike.
  NodeIds merge_spellings(NodeIds words, LetterCase rule, const Place& place) {
    std::vector<Index> counts(words.size());
    for (const Handle handle : handles) ++counts[handle];
    std::vector<Handle> order(words.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](Handle word) { return counts[word]; });
    std::vector<std::string> spellings(order.size());
    std::ranges::transform(order, spellings.begin(), [&](Handle word) { return words.spelled(word); });
    const std::vector<Index> firsts = first_equivalent(spellings, rule, place);
    std::vector<std::string_view> merged(order.size());
    for (std::size_t at = 0; at < order.size(); ++at) merged[order[at]] = spellings[firsts[at]];
    IdTable table;
    table.add(merged, order);
    words = table.finish({order}, 1);
    for (Handle& handle : handles) handle = order[handle];
    return words;
  }

  void flush() {
    const std::vector<std::string_view> words(pending_.begin(), pending_.end());
    handles.resize(handles.size() + words.size());
    table_.add(words, std::span(handles).last(words.size()));
    pending_.clear();
  }

  IdTable table_;
  std::vector<std::string> pending_;
};

// A column with missing values is saved as floats, so "1.0" is the state 1.
std::string_view state_in(std::string_view word) {
  const std::string_view whole = word.substr(0, word.size() - (word.ends_with(".0") ? 2 : 0));
  return parse_id(whole) ? whole : word;
}

std::string missing_state_cause(std::string_view word) {
  return word.empty() ? "has no value"
                      : format_message("has no value, but {}; if that is a state, pass [[keeps_na=true]]", shown(word));
}

// Where many lines have one word, and the others never consist of such words alone, separators are parts of names.
bool has_one_state_per_line(const std::vector<SampledRow>& rows) {
  std::set<std::string_view> lone;
  for (const SampledRow& row : rows) {
    if (row.cells.size() == 1) lone.insert(row[0]);
  }
  const auto is_several = [](const SampledRow& row) { return row.cells.size() > 1; };
  const auto is_one_state = [&](const SampledRow& row) {
    const bool is_of_states = std::ranges::all_of(row.cells, [&](auto& word) { return lone.contains(word); });
    return !is_several(row) || (row.cells.size() <= 4 && !is_of_states);
  };
  return 3 * std::ranges::count_if(rows, is_several) <= 2 * std::ssize(rows) && std::ranges::all_of(rows, is_one_state);
}

TextLayout layout_of_lines(const TextFile& file, TextFormat format) {
  const LayoutHints hints{.least_columns = 2, .is_ragged = true};
  TextLayout layout = layout_of(file.head(), file.name(), format, hints);
  if (!format.separator && layout.dialect.separator == ' ' && has_one_state_per_line(layout.sample)) {
    format.separator = '\0';
    layout = layout_of(file.head(), file.name(), format, hints);
  }
  if (std::ranges::count(layout.kinds, CellKind::date) > 0)
    refuse(file.name(), "has dates, so it is a table with a row per observation; name its states with [[column]]");
  if (!format.has_header && layout.header.size() > 1 && !layout.header[0].empty() && !layout.header_is_comment)
    refuse(file.name(), "is the first line a header? Pass [[has_header=true]] or [[has_header=false]], or [[column]]");
  if (layout.header_is_comment) layout.header.clear();
  return layout;
}

// Whether the lines start with their own ids, which are no states.
bool starts_with_ids(const TextLayout& layout, const std::string& name, const std::string& choice) {
  constexpr std::size_t enough_lines = 4;
  if (choice == "none") return false;
  if (!choice.empty() && column_of(layout.header, choice) != 0U)
    refuse_option("by", "without [[column]], it must be the first column, or none");
  if (!choice.empty() || (!layout.header.empty() && (layout.header[0].empty() || is_id_heading(layout.header[0]))))
    return true;
  std::set<std::string_view> firsts;
  for (const SampledRow& row : layout.sample) firsts.insert(row[0]);
  const auto is_new = [&](const SampledRow& row) {
    return !firsts.contains(row[1]) || !firsts.contains(row.cells.back());
  };
  const auto is_long = [](const SampledRow& row) { return row.cells.size() > 1; };
  if (firsts.size() >= enough_lines && firsts.size() == layout.sample.size() &&
      std::ranges::all_of(layout.sample, is_long) && std::ranges::all_of(layout.sample, is_new))
    refuse(name, "each line starts with a word of its own; if those are ids pass [[by=1]], and if states [[by=none]]");
  return false;
}

Sequences read_lines(const std::string& path, const SequenceOptions& options, const TextFormat& format) {
  TextFile file(path, format);
  const TextLayout layout = layout_of_lines(file, format);
  const std::size_t first_column = starts_with_ids(layout, file.name(), options.by) ? 1 : 0;
  WordList words;
  std::vector<Index> offsets{0};
  for (TextRows rows(file, layout); rows.next();) {
    Fields states(rows.fields().begin() + static_cast<Index>(first_column), rows.fields().end());
    while (states.size() > 1 && is_gap(states.back(), format.keeps_na)) states.pop_back();
    for (std::size_t at = 0; at < states.size(); ++at) {
      if (is_gap(states[at], format.keeps_na))
        rows.refuse_line("column {} {}", first_column + at + 1, missing_state_cause(states[at]));
      if (at % 2 == 0 || (states[at] != ">" && states[at] != "->")) words.add(state_in(states[at]));
    }
    if (words.size() > offsets.back()) offsets.push_back(words.size());
  }
  if (words.size() < 2) refuse(file.name(), "has no step from one state to another");
  Sequences sequences{words.finish(options.letter_case, file.name()), std::move(words.handles), std::move(offsets)};

  const auto first_line = std::span(sequences.observed).first(sequences.offsets[1]);
  const auto rest = std::span(sequences.observed).subspan(first_line.size());
  std::vector<bool> in_first_line(sequences.states.size());
  for (const Handle state : first_line) in_first_line[state] = true;
  const bool is_apart = !rest.empty() && std::ranges::none_of(rest, [&](Handle state) { return in_first_line[state]; });
  const bool heads_states =
      std::ranges::any_of(layout.header, [&](auto& word) { return !is_number(word) && sequences.states.find(word); });
  if (!format.has_header && (heads_states || (is_apart && sequences.states.are_text() && layout.header.empty())))
    refuse(file.name(),
           "is the first line a header? Pass [[has_header=true]] or [[has_header=false]], or [[column]]; [[skip_rows]] "
           "skips a title");
  if (sequences.offsets.size() > sequences.observed.size()) sequences.offsets = {0, std::ssize(sequences.observed)};
  return sequences;
}

std::pair<std::vector<Handle>, NodeIds> states_in(const DataTable& table, Index column, LetterCase rule) {
  WordList words;
  for (Index row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    if (is_gap(cell, table.reading().format.keeps_na))
      refuse(table.place(row, column), "it {}", missing_state_cause(cell));
    words.add(state_in(cell));
  }
  NodeIds ids = words.finish(rule, table.path());
  return {std::move(words.handles), std::move(ids)};
}

// Any column of times that rises within each sequence shows the order. Others may be birthdays or hours of the day.
RowOrder order_of_rows(const DataTable& table, Index states, std::optional<Index> by, std::span<const Handle> groups) {
  std::optional<std::pair<Index, Index>> fault;
  bool falls = false;
  bool rises = false;
  for (Index column = 0; column < table.columns(); ++column) {
    if (column == states || column == by || !holds_times(table, column, kind_of_cells(table, column))) continue;
    const TimeTrend trend = trend_of(table, column, groups);
    rises = rises || trend.order == RowOrder::oldest_first;
    const bool is_newest_first = trend.order == RowOrder::newest_first;
    falls = falls || (is_newest_first && !trend.repeat);
    if (trend.fault || is_newest_first) fault = {trend.fault.value_or(trend.repeat.value_or(0)), column};
  }
  if (!fault || rises != falls) return falls ? RowOrder::newest_first : RowOrder::oldest_first;
  refuse(
      table.place(fault->first, fault->second),
      "the dates do not show the order of the rows; sort the rows by date, and name any sequences with [[by]]. Or if "
      "they are in order, pass [[order=oldest_first]] or [[order=newest_first]]");
}

void refuse_unnamed_sequences(const DataTable& table, Index states) {
  for (Index column = 0; column < table.columns(); ++column) {
    const std::string& name = table.names()[column];
    if (column == states || !(is_id_heading(name) || is_among(folded(name), "subject patient user customer path")))
      continue;
    std::set<std::string_view> ids;
    for (Index row = 0; row < table.rows(); ++row) ids.insert(table.cell(row, column));
    if (ids.size() > 1 && 2 * std::ssize(ids) <= table.rows())
      refuse(table.path(), "if the column {} names sequences, pass it as [[by]]; if all rows are one, [[by=none]]",
             shown(name));
  }
}

Sequences read_table(const std::string& path, const SequenceOptions& options, const ReadOptions& reading) {
  const DataTable table(path, {.wanted = {options.column, options.by}, .needs_header = true, .may_have_totals = false},
                        reading);
  if (table.rows() < 2) refuse(table.path(), "has no step from one state to another");
  const Index column = table.column(options.column, mark_settings("[[column]]"));
  const auto [states, names] = states_in(table, column, options.letter_case);
  if (options.by.empty()) refuse_unnamed_sequences(table, column);
  std::optional<Index> by;
  if (!options.by.empty() && options.by != "none") by = table.column(options.by, mark_settings("[[by]]"));
  const std::vector<Handle> groups =
      by ? states_in(table, *by, options.letter_case).first : std::vector<Handle>(states.size());
  const RowOrder order = options.order ? *options.order : order_of_rows(table, column, by, groups);

  // The rows of one sequence need not be together.
  Sequences sequences{names, states, std::vector<Index>(std::ranges::max(groups) + 2)};
  for (const Handle group : groups) ++sequences.offsets[group];
  std::partial_sum(sequences.offsets.begin(), sequences.offsets.end(), sequences.offsets.begin());
  for (Index step = 0; step < table.rows(); ++step) {
    const Index row = order == RowOrder::newest_first ? step : table.rows() - 1 - step;
    sequences.observed[--sequences.offsets[groups[row]]] = states[row];
  }
  return sequences;
}

}  // namespace

Sequences read_sequences(const std::string& path, const SequenceOptions& options, const ReadOptions& reading) {
  return options.column.empty() ? read_lines(path, options, reading.format) : read_table(path, options, reading);
}

}  // namespace incerta::io
