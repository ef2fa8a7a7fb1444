#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "host/io/table/totals.hpp"
#include "host/io/text/text_file.hpp"

namespace incerta::io {

struct TableOptions {
  /// Whether the first full row is the header, unless another has the wanted names.
  bool needs_header = false;
  /// About how many cells are held at once. By default, all.
  Index cells_per_batch = INT64_MAX;
  /// Further cells that each row will cost its reader.
  Index results = 0;
  /// Whether a row of separators alone is a row.
  bool keeps_blank_rows = false;
  /// Whether rows are the sort of thing that people add up.
  bool may_have_totals = true;
};

/// A table with a row per case and named columns, held as text. Without a header they are named 1, 2 and so on.
class DataTable {
 public:
  /// The `wanted` names help to find the header.
  DataTable(const std::string& path, const std::vector<std::string>& wanted, const Reading& reading,
            TableOptions options = {})
      : DataTable(std::make_unique<TextFile>(path, reading.format), wanted, reading, options) {}
  DataTable(std::unique_ptr<TextFile> file, const std::vector<std::string>& wanted, Reading reading,
            TableOptions options = {});

  /// Replaces the rows with the next ones. False at the end.
  bool next_batch();
  [[nodiscard]] Index blank_rows() const { return blank_rows_; }

  [[nodiscard]] const std::string& path() const { return file_->name(); }
  [[nodiscard]] const Reading& reading() const { return reading_; }
  [[nodiscard]] const TextLayout& layout() const { return layout_; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] Index columns() const { return std::ssize(names_); }
  [[nodiscard]] Index rows() const { return std::ssize(rows_); }
  [[nodiscard]] Index line(Index row) const { return rows_[row].line; }
  [[nodiscard]] std::string_view cell(Index row, Index column) const;

  /// The mark that was stated, or that the column's own cells show, or else those of the other columns.
  [[nodiscard]] Decimal decimal(Index column) const;
  /// NaN where a cell holds no number. Refuses one whose size is in doubt, as that of 1.500 is if an earlier table of
  /// the same kind had a decimal comma.
  [[nodiscard]] std::vector<double> numbers(Index column, bool follows_decimal_comma = false) const;

  /// By its very name, or else one that is the same when `folded`, unless another wanted name is too. Refuses a name
  /// that two columns have.
  [[nodiscard]] std::optional<Index> find(std::string_view name) const;
  /// The same, but refuses the file without it. `wanted_by` says who asked.
  [[nodiscard]] Index column(std::string_view name, std::string_view wanted_by) const;

  /// `data.csv, line 5 (row 4), column "age"`
  [[nodiscard]] std::string place(Index row, Index column) const;

 private:
  struct StoredRow {
    Index line;
    Index first_cell;
    Index cells;
  };

  void find_layout(bool needs_header);
  void require_data(const Rows& rows) const;
  void add_row(const Rows& rows);
  [[nodiscard]] DecimalVotes votes_of(Index column) const;

  std::unique_ptr<TextFile> file_;
  Reading reading_;
  TableOptions options_;
  TextLayout layout_;
  std::unique_ptr<TextRows> unread_;
  TotalsFinder totals_;
  Index rows_before_ = 0;
  Index blank_rows_ = 0;
  Index last_line_ = 0;
  bool has_more_ = false;
  std::multimap<std::string, std::string> wanted_;
  std::multimap<std::string, Index> by_key_;
  std::vector<std::string> names_;
  std::vector<StoredRow> rows_;
  std::vector<std::size_t> cell_ends_{0};
  std::string text_;
  /// Found on first use, and kept from batch to batch. The last is that of the whole table.
  mutable std::vector<std::optional<Decimal>> decimals_;
};

}  // namespace incerta::io
