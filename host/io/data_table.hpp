#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "host/io/text_file.hpp"

namespace incerta::io {

struct Batching {
  /// About how many are held at once. By default, all.
  Index cells = INT64_MAX;
  /// Further cells that each row will cost its reader.
  Index results = 0;
  /// Whether a row of separators alone is a row.
  bool keeps_blank_rows = false;
};

/// A table with a row per case and named columns, held as text.
class DataTable {
 public:
  /// The header is the early row with most of the `wanted` names, or else the last one without numbers. A table with
  /// none has columns named 1, 2 and so on.
  DataTable(const std::string& path, const std::vector<std::string>& wanted, Header header, Reading reading,
            Batching batching = {});

  /// Replaces the rows with the next ones. False at the end.
  bool next_batch();
  [[nodiscard]] Index blank_rows() const { return blank_rows_; }
  /// Whether lines between its rows were passed over.
  [[nodiscard]] bool has_gaps() const { return has_gaps_; }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] char separator() const { return separator_; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] Index columns() const { return std::ssize(names_); }
  [[nodiscard]] Index rows() const { return std::ssize(rows_); }
  [[nodiscard]] std::string_view cell(Index row, Index column) const;

  /// By its very name, or else one that differs only in case and the marks between words, unless another wanted name
  /// does too. Refuses a name that two columns have.
  [[nodiscard]] std::optional<Index> find(std::string_view name) const;
  /// The same, but refuses the file without it. `wanted_by` says who asked.
  [[nodiscard]] Index column(std::string_view name, std::string_view wanted_by) const;

  /// `data.csv, line 5 (row 4), column "age"`
  [[nodiscard]] std::string place(Index row, Index column) const;

 private:
  struct Row {
    Index line;
    Index first_cell;
  };

  void add_row(const Rows& rows);
  void drop_totals();

  std::unique_ptr<TextFile> file_;
  std::unique_ptr<TextRows> unread_;
  Reading reading_;
  Batching batching_;
  Index rows_before_ = 0;
  Index blank_rows_ = 0;
  bool has_more_ = false;
  bool has_gaps_ = false;
  std::string path_;
  char separator_;
  std::multimap<std::string, std::string> wanted_;
  std::multimap<std::string, Index> by_key_;
  std::vector<std::string> names_;
  std::vector<Row> rows_;
  std::vector<std::size_t> cell_ends_{0};
  std::string text_;
};

}  // namespace incerta::io
