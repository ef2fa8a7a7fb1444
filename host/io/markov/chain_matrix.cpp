#include "host/io/markov/chain_matrix.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "host/io/array/npy_file.hpp"
#include "host/io/graph/matrix_market.hpp"
#include "host/io/table/totals.hpp"
#include "host/io/text/headings.hpp"
#include "host/io/text/text_file.hpp"

namespace incerta::io {
namespace {

bool is_word(std::string_view field) { return !is_number(field); }

// A table of numbers, perhaps with names along its top and down its side.
class SquareTable {
 public:
  SquareTable(TextFile& file, const TextLayout& layout, const TextFormat& format)
      : name_(file.name()), format_(format), dialect_(layout.dialect), column_names_(layout.header) {
    TextRows rows(file, layout);
    const auto is_name = [](const std::string& cell) {
      return kind_of(cell) == CellKind::word && !contains(cell, ".");
    };
    if (layout.header_in_doubt && std::ranges::any_of(std::span(layout.sample[0].cells).subspan(1), is_name)) {
      column_names_ = layout.sample[0].cells;
      rows.next();
    }
    while (rows.next()) add_row(rows);
    if (rows_ == 0) refuse(name_, "has no rows of plain numbers");
  }

  ChainMatrix finish() {
    // In "state,1,2" over "1,0.1,0.9", only the corner and the shape show that the first row is a header.
    if (rows_ == width_ && rows_ > 1 && is_word(row_names_[0]) && column_names_.empty() &&
        format_.has_header != false && !names_a_summary(row_names_.back())) {
      column_names_ = first_row_;
      row_names_.erase(row_names_.begin());
      values_.erase(values_.begin(), values_.begin() + width_ - 1);
      --rows_;
    }
    const bool has_row_names =
        width_ == rows_ + 1 && (!column_names_.empty() || std::ranges::all_of(row_names_, is_word));
    if (!has_row_names) restore_first_column();
    if (!column_names_.empty() && (std::ssize(column_names_) < rows_ || std::ssize(column_names_) > width_)) {
      refuse(name_, "its header has {} names, but there are {} states", column_names_.size(), rows_);
    }
    if (!column_names_.empty()) column_names_.erase(column_names_.begin(), column_names_.end() - rows_);
    if (has_row_names && !column_names_.empty() && ends_with_totals(true)) refuse_last_column();
    if (has_row_names && !column_names_.empty()) order_rows_as_columns();
    if (ends_with_totals(false))
      refuse(name_,
             "its last row and column are totals: leave them out, or if they are a state pass [[keeps_totals=true]]");
    const Row& names = column_names_.empty() && has_row_names ? row_names_ : column_names_;
    return {name_, names.empty() ? NodeIds::counting(1, rows_) : named(names), std::move(values_)};
  }

 private:
  void add_row(const Rows& rows) {
    const Fields& fields = rows.fields();
    ++rows_;
    if (rows_ == 1) {
      width_ = std::ssize(fields);
      first_row_.assign(fields.begin(), fields.end());
    }
    if (std::ssize(fields) != width_) rows.refuse_line("there are {} fields here, but {} above", fields.size(), width_);
    if (rows_ > width_ + 1)
      rows.refuse_line("the matrix has more rows than its {} columns, so it is not square", width_);
    row_names_.emplace_back(fields[0]);
    lines_.push_back(rows.line_number());
    for (std::size_t column = 1; column < fields.size(); ++column) {
      const double value = number_in(fields[column], dialect_.decimal).value_or(-1);
      const bool valid = value >= 0 && value <= largest_amount;
      values_.push_back(valid ? value : rows.amount(fields[column], fmt::format("entry in column {}", column + 1)));
    }
  }

  void refuse_totals_row_or_column() const {
    if (names_a_summary(row_names_.back()))
      refuse(name_, "its last row, {}, holds totals: leave it out", shown(row_names_.back()));
    if (rows_ < width_ && !column_names_.empty() && names_a_summary(column_names_.back())) refuse_last_column();
  }

  [[noreturn]] void refuse_last_column() const {
    refuse(name_, "its last column, {}, holds totals: leave it out", shown(column_names_.back()));
  }

  void restore_first_column() {
    refuse_totals_row_or_column();
    if (rows_ != width_) {
      const bool named_rows = std::ranges::all_of(row_names_, is_word);
      refuse(
          name_, "the matrix{} is {} by {}, not square{}", column_names_.empty() ? "" : " below the header", rows_,
          width_ - (named_rows ? 1 : 0),
          rows_ == width_ + 1 ? mark_settings(" (if the first row names the states, pass [[has_header=true]])") : "");
    }
    values_.resize(rows_ * rows_);
    for (Index row = rows_; row-- > 0;) {
      const auto rest = values_.begin() + row * (rows_ - 1);
      std::copy_backward(rest, rest + rows_ - 1, values_.begin() + (row + 1) * rows_);
    }
    for (Index row = 0; row < rows_; ++row) {
      Rows cell(row_names_[row].empty() ? "NA" : std::string_view(row_names_[row]),
                {'\0', Comments::none, dialect_.decimal}, name_, lines_[row] - 1);
      cell.next();
      values_[row * rows_] = cell.amount(row_names_[row], "entry in column 1");
    }
  }

  // Whether the last column sums the others.
  // `including_row_names` asks whether what seemed to number the rows is in fact their first entry.
  [[nodiscard]] bool ends_with_totals(bool including_row_names) const {
    const bool is_named = !column_names_.empty() && names_a_summary(column_names_.back());
    const double rounding = is_named ? 0.05 : 1e-9;  // Whole per cents need not add up.
    const bool is_stochastic =
        std::fabs(std::reduce(values_.begin(), values_.end()) / static_cast<double>(rows_) - 1) < 1e-6;
    if (format_.keeps_totals == true || (!is_named && (rows_ < 3 || including_row_names)) ||
        (is_stochastic && !including_row_names))
      return false;
    for (Index row = 0; row < rows_; ++row) {
      const std::span<const double> entries(&values_[row * rows_], rows_);
      const double sum = std::reduce(entries.begin(), entries.end() - 1,
                                     including_row_names ? parse_real(row_names_[row]).value_or(NAN) : 0);
      if (!(std::fabs(sum - entries.back()) <= rounding * sum)) return false;
    }
    return true;
  }

  // Names down the side that count from 0 or 1, as pandas and R write them, only number the rows.
  void order_rows_as_columns() {
    std::map<std::string, Index> row_of;
    bool counts = true;
    for (Index row = 0; row < rows_; ++row) {
      row_of.emplace(row_names_[row], row);
      counts = counts && folded(row_names_[row]) == std::to_string(row + (row_names_[0] == "0" ? 0 : 1));
    }
    for (Index row = 0; row < rows_; ++row) row_of.emplace(folded(row_names_[row]), row);
    const auto has_row = [&](const std::string& name) { return row_of.contains(name); };
    if (row_names_ == column_names_ || (counts && !std::ranges::all_of(column_names_, has_row))) return;
    std::vector<double> ordered;
    std::vector<bool> taken(rows_);
    for (const std::string& heading : column_names_) {
      const std::string name = has_row(heading) ? heading : folded(heading);
      if (!has_row(name) || taken[row_of[name]]) refuse(name_, "the state {} has a column, but no row", shown(heading));
      taken[row_of[name]] = true;
      ordered.insert(ordered.end(), values_.begin() + row_of[name] * rows_,
                     values_.begin() + (row_of[name] + 1) * rows_);
    }
    values_ = std::move(ordered);
  }

  [[nodiscard]] NodeIds named(const Row& names) const {
    Row sorted = names;
    std::sort(sorted.begin(), sorted.end());
    if (sorted[0].empty()) refuse(name_, "a state has an empty name");
    if (const auto twice = std::adjacent_find(sorted.begin(), sorted.end()); twice != sorted.end()) {
      refuse(name_, "two states are named {}", shown(*twice));
    }
    std::vector<std::uint64_t> ends;
    std::string text;
    for (const std::string& name : names) {
      text.append(name);
      ends.push_back(text.size());
    }
    NodeIds ids = NodeIds::owning(std::move(ends), std::move(text));
    ids.sorted = false;
    return ids;
  }

  std::string name_;
  TextFormat format_;
  Dialect dialect_;
  Row column_names_;
  Row first_row_;
  Row row_names_;
  std::vector<Index> lines_;
  std::vector<double> values_;  // All but the first column.
  Index rows_ = 0;
  Index width_ = 0;
};

ChainMatrix read_npy(const std::string& path) {
  const NpyFile file(path);
  const std::vector<Index>& shape = file.shape();
  if (shape.size() != 2) refuse(path, "has {} axes, but a chain has 2", shape.size());
  if (shape[0] != shape[1] || shape[0] == 0)
    refuse(path, "the matrix is {} by {}, not square with a state", shape[0], shape[1]);
  std::vector<double> values = file.read_all();
  return {path, NodeIds::counting(1, shape[0]), std::move(values)};
}

}  // namespace

ChainMatrix read_chain_matrix(const std::string& path, bool as_lines, bool text_states, const ReadOptions& reading) {
  if (names_an_array(path)) return read_npy(path);
  TextFile text(path, reading.format);
  const bool matrix_market = is_matrix_market(text.head());
  if (!matrix_market && !as_lines) {
    const LayoutHints hints = edge_headings({});
    const TextLayout layout = layout_of(text.head(), text.name(), reading.format, hints);
    // In a square table, "from" and "to" would be states that also name the rows.
    const bool names_a_row = !layout.sample.empty() && column_named(layout.header, layout.sample[0][0]);
    if (hints.count_names(layout.header) == 0 || names_a_row) return SquareTable(text, layout, reading.format).finish();
  }
  Communicator alone;
  const EdgeOptions edges{.weighted = matrix_market ? std::nullopt : std::optional(true), .text_ids = text_states};
  EdgeFile entries = read_edges(text, {edges, true}, {reading, &alone});
  const Index listed = entries.sources.size();
  constexpr double one = 1;
  while (entries.weights.size() < listed) entries.weights.append({&one, 1});
  for (Index entry = 0; entries.undirected && entry < listed; ++entry) {
    const Handle from = entries.sources.values()[entry];
    const Handle to = entries.targets.values()[entry];
    const double value = entries.weights.values()[entry];
    if (from == to) continue;
    entries.sources.append({&to, 1});
    entries.targets.append({&from, 1});
    entries.weights.append({&value, 1});
  }
  return {text.name(), entries.ids, {}, std::move(entries)};
}

}  // namespace incerta::io
