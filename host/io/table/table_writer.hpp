#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "incerta/output_file.hpp"
#include "incerta/view.hpp"

namespace incerta::io {

struct Column {
  enum class Holds { reals, whole_numbers, text };

  std::string name;
  Holds holds = Holds::reals;
  /// The bytes of the longest text, which .npy needs ahead.
  std::size_t widest = 0;
};

/// A column whose cells are among `words`.
Column text_column(std::string name, const std::vector<std::string>& words);

class TableWriter;

/// Takes the cells of rows, from left to right.
class Cells {
 public:
  Cells& operator<<(double value);
  Cells& operator<<(std::uint64_t value);
  Cells& operator<<(std::string_view text);

 private:
  friend TableWriter;
  template <class Number>
  Cells& add_number(Number value);
  void end_cell();

  const TableWriter* table_ = nullptr;
  fmt::memory_buffer bytes_;
  std::size_t column_ = 0;
  Index guarded_ = 0;
};

/// Writes a table as CSV with digits that round-trip, or as .npy if the path ends so. A .npy table of reals is float64
/// [rows, columns], and any other is a record array.
class TableWriter {
 public:
  /// Opens the file now, so that a bad path is refused before any work. Unless `verbatim`, text that a spreadsheet
  /// would run as a formula is written to CSV after an apostrophe.
  TableWriter(const std::string& path, int threads, bool verbatim);

  /// A table of reals need not know its number of rows ahead.
  void start(std::vector<Column> columns, std::optional<Index> rows);
  /// Appends `rows` rows, each given by `fill`, which may be called from several threads at once.
  void add(Index rows, const std::function<void(Index row, Cells&)>& fill);
  void commit();

  /// The cells that got an apostrophe.
  [[nodiscard]] Index guarded() const { return guarded_; }

 private:
  friend Cells;

  OutputFile file_;
  bool binary_;
  int threads_;
  bool verbatim_;
  std::vector<Column> columns_;
  Index guarded_ = 0;
  /// For a .npy header that has yet to be told.
  std::optional<Index> rows_counted_;
};

}  // namespace incerta::io
