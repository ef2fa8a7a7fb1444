#include "incerta/io/table.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "host/io/array/npy_file.hpp"
#include "host/io/file/in_order.hpp"
#include "host/io/file/refuse.hpp"
#include "host/io/file/words.hpp"
#include "incerta/context.hpp"
#include "kernels/core/indexing.hpp"

namespace incerta::io {
namespace {

[[noreturn]] void refuse_cells(const char* cause) { throw Error(ErrorCode::invalid_argument, cause); }

// A # or % at the start would be read back as a comment, and blanks at the ends would be lost.
bool needs_quotes(std::string_view text) {
  return text.find_first_of(",;|\t\"\r\n") != std::string_view::npos || text.find_first_of("#% ") == 0 ||
         text.ends_with(' ');
}

std::string dtype_of(const Column& column) {
  if (column.holds == Column::Holds::text) return fmt::format("'|S{}'", column.widest);
  return column.holds == Column::Holds::reals ? "'<f8'" : "'<u8'";
}

// A Python string literal is JSON's, except for characters past U+FFFF, which JSON writes as surrogate pairs.
std::string python_literal(const std::string& name) {
  std::string text = nlohmann::json(name).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
  const auto unit_at = [&](std::size_t at) { return std::stoi(text.substr(at + 2, 4), nullptr, 16); };
  constexpr int surrogate_bits = 10;
  constexpr int surrogate_mask = (1 << surrogate_bits) - 1;
  constexpr int high_surrogate = 0xD800;
  constexpr int first_supplementary = 0x10000;
  constexpr std::size_t escape_length = 6;
  for (std::size_t at = text.find('\\'); at != std::string::npos; at = text.find('\\', at + 2)) {
    if (text[at + 1] != 'u' || (unit_at(at) & ~surrogate_mask) != high_surrogate) continue;
    const int high = unit_at(at) & surrogate_mask;
    const int low = unit_at(at + escape_length) & surrogate_mask;
    text.replace(at, 2 * escape_length, fmt::format("\\U{:08x}", first_supplementary + (high << surrogate_bits | low)));
  }
  return text;
}

}  // namespace

Column text_column(std::string name, const std::vector<std::string>& words) {
  return text_column(std::move(name), std::ssize(words), [&](Index i) -> std::string_view { return words[i]; });
}

Column text_column(std::string name, Index count, const std::function<std::string_view(Index)>& text_of) {
  Column column{std::move(name), Column::Holds::text};
  for (Index i = 0; i < count; ++i) column.widest = std::max(column.widest, text_of(i).size());
  return column;
}

template <class Number>
Cells& Cells::add_number(Number value, Column::Holds kind) {
  if (table_->binary_) {
    if (table_->columns_[column_].holds != kind) refuse_cells("a number does not suit its column");
    bytes_.append(std::string_view(reinterpret_cast<const char*>(&value), sizeof value));
  } else {
    char digits[32];
    bytes_.append(digits, static_cast<std::size_t>(fmt::format_to(digits, FMT_COMPILE("{}"), value) - digits));
  }
  end_cell();
  return *this;
}

Cells& Cells::operator<<(double value) { return add_number(value, Column::Holds::reals); }
Cells& Cells::operator<<(std::uint64_t value) { return add_number(value, Column::Holds::whole_numbers); }

Cells& Cells::operator<<(std::string_view text) {
  if (table_->binary_) {
    const Column& column = table_->columns_[column_];
    if (column.holds != Column::Holds::text || text.size() > column.widest)
      refuse_cells("a text does not suit its column");
    bytes_.append(text).append(column.widest - text.size(), '\0');
  } else {
    const bool in_quotes = needs_quotes(text);
    if (in_quotes) bytes_.push_back('"');
    if (!table_->options_.verbatim && is_spreadsheet_formula(text)) {
      bytes_.push_back('\'');
      ++guarded_;
    }
    for (const char c : text) {
      if (c == '"') bytes_.push_back(c);
      bytes_.push_back(c);
    }
    if (in_quotes) bytes_.push_back('"');
  }
  end_cell();
  return *this;
}

void Cells::end_cell() {
  ++column_;
  if (column_ == table_->columns_.size()) {
    column_ = 0;
    ++rows_;
  }
  if (!table_->binary_) bytes_.push_back(column_ == 0 ? '\n' : ',');
}

TableWriter::TableWriter(const std::string& path, const WriteOptions& options)
    : file_(path), binary_(has_npy_extension(path)), options_(options) {
  options_.threads = Context::cpu({.threads = options.threads}).threads();
  const auto other_formats = {"gz", "zst", "zip", "npz", "json", "tsv", "xlsx", "parquet", "mtx"};
  if (std::ranges::count(other_formats, folded(std::filesystem::path(path).extension().string())) > 0) {
    refuse(path, "the name promises another format, but tables are written as CSV or .npy");
  }
}

void TableWriter::start(std::vector<Column> columns, std::optional<Index> rows) {
  if (columns.empty() || !columns_.empty()) refuse_cells("a table is started once, with one column or more");
  columns_ = std::move(columns);
  rows_promised_ = rows;
  if (!binary_) {
    rows_written_ = -1;  // The header is no row.
    return add(1, [&](Index /*row*/, Cells& cells) {
      for (const Column& column : columns_) cells << column.name;
    });
  }
  if (std::ranges::all_of(columns_, [](const Column& column) { return column.holds == Column::Holds::reals; })) {
    return file_.write(npy_header("'<f8'", {rows.value_or(0), std::ssize(columns_)}));
  }
  if (!rows) refuse_cells("a .npy table that is not all reals needs its number of rows ahead");
  std::string fields;
  std::set<std::string> names;
  for (Column& column : columns_) {
    column.widest = std::max<std::size_t>(column.widest, 1);
    if (!names.insert(column.name).second)
      refuse("the .npy output", "two columns are named {}, which NumPy cannot load; write CSV instead",
             shown(column.name));
    fields += fmt::format("({}, {}), ", python_literal(column.name), dtype_of(column));
  }
  file_.write(npy_header("[" + fields + "]", {rows.value_or(0)}));
}

// The .npy header of a table of reals is padded to 128 bytes whatever its shape, so it can be rewritten in place.
void TableWriter::commit() {
  if (rows_promised_.value_or(rows_written_) != rows_written_)
    refuse_cells("a table lacks the rows that it was promised");
  if (binary_ && !rows_promised_) file_.rewrite_start(npy_header("'<f8'", {rows_written_, std::ssize(columns_)}));
  file_.commit();
}

void TableWriter::add(const ResultRows& rows) {
  if (columns_.empty()) {
    std::vector<Column> columns;
    columns.reserve(rows.columns.size());
    for (const std::string& name : rows.columns) columns.push_back({name});
    start(std::move(columns));
  }
  add(rows.values.shape[0], [&](Index row, Cells& cells) {
    for (Index column = 0; column < rows.values.shape[1]; ++column) cells << rows.values(row, column);
  });
}

void TableWriter::add(Index rows, const std::function<void(Index row, Cells&)>& fill) {
  constexpr Index rows_at_once = 8192;
  struct Work {
    Range range;
    Cells cells = Cells();
  };
  if (columns_.empty()) refuse_cells("a table must be started before it gets rows");
  rows_written_ += rows;
  Index handed_out = 0;
  run_in_order<Work>(
      rows > rows_at_once ? options_.threads : 1,
      [&](Work& work) {
        work.range = piece_of(rows, rows_at_once, handed_out++);
        return work.range.count > 0;
      },
      [&](Work& work) {
        work.cells.table_ = this;
        work.cells.bytes_.clear();
        for (Index row = work.range.first; row < work.range.end(); ++row) {
          work.cells.rows_ = 0;
          fill(row, work.cells);
          if (work.cells.column_ != 0 || work.cells.rows_ != 1) refuse_cells("a row needs one cell for each column");
        }
      },
      [&](Work& work) {
        file_.write({work.cells.bytes_.data(), work.cells.bytes_.size()});
        guarded_ += work.cells.guarded_;
        work.cells.guarded_ = 0;
      });
}

}  // namespace incerta::io
