#pragma once

// Tables with a row for each case: reading delimited text, and writing CSV or .npy.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "incerta/io/reading.hpp"
#include "incerta/output_file.hpp"

namespace incerta::io {

class Rows;
class TextFile;
struct DecimalVotes;
struct TextLayout;
enum class Decimal;

struct TableOptions {
  /// Names of columns that the table should have, which help to find the header.
  std::vector<std::string> wanted{};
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

/// A table with named columns, held as text. Without a header they are named 1, 2 and so on. Rows and columns count
/// from 0, and one that is out of range throws.
class DataTable {
 public:
  /// The file may be plain, gzip or zstd, and "-" is standard input.
  explicit DataTable(const std::string& path, TableOptions options = {}, const ReadOptions& reading = {});
  /// For the library's own use.
  DataTable(std::unique_ptr<TextFile> file, TableOptions options, ReadOptions reading);
  DataTable(DataTable&& other) noexcept;
  DataTable& operator=(DataTable&& other) noexcept;
  ~DataTable();

  /// Replaces the rows with the next ones. False at the end.
  bool next_batch();
  [[nodiscard]] Index blank_rows() const { return blank_rows_; }

  [[nodiscard]] const std::string& path() const;
  [[nodiscard]] const ReadOptions& reading() const { return reading_; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] Index columns() const { return std::ssize(names_); }
  [[nodiscard]] Index rows() const { return std::ssize(rows_); }
  [[nodiscard]] Index line(Index row) const;
  [[nodiscard]] std::string_view cell(Index row, Index column) const;
  /// A column's numbers, with NaN where a cell holds none. Refuses one whose size is in doubt, as that of 1.500 is if
  /// an earlier table of the same kind had a decimal comma.
  [[nodiscard]] std::vector<double> numbers(Index column, bool follows_decimal_comma = false) const;

  /// The column of this very name, or else of one that is the same when `folded`, unless another wanted name is too.
  /// Refuses a name that two columns have.
  [[nodiscard]] std::optional<Index> find(std::string_view name) const;
  /// As `find`, but refuses a table without the column. `wanted_by` says who asked for it.
  [[nodiscard]] Index column(std::string_view name, const Message& wanted_by = "the caller") const;
  [[nodiscard]] FilePlace place(Index row, Index column) const;

  /// For the library's own use.
  [[nodiscard]] const TextLayout& layout() const;
  /// A column's decimal mark: the one that was stated, or that its own cells show, or else that the other columns show.
  [[nodiscard]] Decimal decimal(Index column) const;

 private:
  struct Source;
  struct StoredRow {
    Index line;
    Index first_cell;
    Index cells;
  };

  void find_layout();
  void require_data(const Rows& rows) const;
  void require_cell(Index row, Index column) const;
  void add_row(const Rows& rows);
  [[nodiscard]] DecimalVotes votes_of(Index column) const;

  std::unique_ptr<Source> source_;
  ReadOptions reading_;
  TableOptions options_;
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
};

/// A column to write.
struct Column {
  enum class Holds { reals, whole_numbers, text };

  std::string name;
  Holds holds = Holds::reals;
  /// The bytes of the longest text, which .npy needs ahead.
  std::size_t widest = 0;
};

/// A column whose cells are among `words`.
Column text_column(std::string name, const std::vector<std::string>& words);
/// A column whose cells are among `text_of(0)` to `text_of(count - 1)`.
Column text_column(std::string name, Index count, const std::function<std::string_view(Index)>& text_of);

class TableWriter;

/// Takes the cells of rows, from left to right. In .npy, one that does not suit its column throws.
class Cells {
 public:
  Cells& operator<<(double value);
  Cells& operator<<(std::uint64_t value);
  Cells& operator<<(std::string_view text);

 private:
  friend TableWriter;
  Cells() = default;

  template <class Number>
  Cells& add_number(Number value, Column::Holds kind);
  void end_cell();

  const TableWriter* table_ = nullptr;
  std::string bytes_;
  std::size_t column_ = 0;
  Index rows_ = 0;
  Index guarded_ = 0;
};

struct WriteOptions {
  /// The threads to format with. 0 takes the default of `CpuOptions`.
  int threads = 0;
  /// Whether to write text as it is. If not, text that a spreadsheet would run as a formula gets an apostrophe in CSV.
  bool verbatim = false;
};

/// Writes a table as CSV with digits that round-trip, or as .npy if the path ends so. A .npy table of reals is float64
/// [rows, columns], and any other is a record array. Nothing appears until `commit`.
class TableWriter {
 public:
  /// Opens the file now, so that a bad path is refused before any work.
  explicit TableWriter(const std::string& path, const WriteOptions& options = {});

  /// Only a .npy table that is not all reals needs its number of rows ahead.
  void start(std::vector<Column> columns, std::optional<Index> rows = {});
  /// Appends `rows` rows, each given by `fill`, which may be called from several threads at once.
  void add(Index rows, const std::function<void(Index row, Cells&)>& fill);
  /// Appends reals, and starts the table if these are its first.
  void add(const ResultRows& rows);
  void commit();

  /// How many cells got an apostrophe.
  [[nodiscard]] Index guarded() const { return guarded_; }

 private:
  friend Cells;

  OutputFile file_;
  bool binary_;
  WriteOptions options_;
  std::vector<Column> columns_;
  Index guarded_ = 0;
  Index rows_written_ = 0;
  /// The number of rows that `start` was given.
  std::optional<Index> rows_promised_;
};

}  // namespace incerta::io
