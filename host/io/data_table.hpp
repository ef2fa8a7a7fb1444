#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "host/io/rows.hpp"

namespace incerta::io {

class TextFile;

/// A table with a row per case and named columns, held as text.
class DataTable {
 public:
  /// The header is the early row with most of the `wanted` names, or else the last one without numbers. A table with
  /// none has columns named 1, 2 and so on.
  DataTable(const std::string& path, const std::vector<std::string>& wanted, Header header, const Reading& reading);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] char separator() const { return separator_; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] Index columns() const { return std::ssize(names_); }
  [[nodiscard]] Index rows() const { return std::ssize(rows_); }
  [[nodiscard]] std::string_view cell(Index row, Index column) const;

  /// By its very name, or else one that differs only in case and punctuation, unless another wanted name does too.
  /// Refuses a name that two columns have.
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
  void drop_totals(const Reading& reading);

  std::string path_;
  char separator_;
  std::vector<std::string> wanted_;
  std::vector<std::string> names_;
  std::vector<Row> rows_;
  std::vector<std::size_t> cell_ends_{0};
  std::string text_;
};

}  // namespace incerta::io
