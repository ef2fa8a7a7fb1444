#include "host/io/table/table_writer.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "host/io/array/npy_file.hpp"
#include "host/io/file/in_order.hpp"
#include "host/io/file/refuse.hpp"
#include "host/io/file/words.hpp"

namespace incerta::io {
namespace {

// A mark at the start would be read back as a comment, and blanks at the ends would be lost.
bool needs_quotes(std::string_view text) {
  return text.find_first_of(",;|\t\"\r\n") != std::string_view::npos || text.find_first_of("#% ") == 0 ||
         text.ends_with(' ');
}

std::string dtype_of(const Column& column) {
  if (column.holds == Column::Holds::text) return fmt::format("'|S{}'", column.widest);
  return column.holds == Column::Holds::reals ? "'<f8'" : "'<u8'";
}

// It is JSON's string, but for characters past U+FFFF, which JSON writes as two halves.
std::string python_literal(const std::string& name) {
  std::string text = nlohmann::json(name).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
  const auto unit_at = [&](std::size_t at) { return std::stoi(text.substr(at + 2, 4), nullptr, 16); };
  for (std::size_t at = 0; (at = text.find('\\', at)) != std::string::npos; at += 2) {
    if (text[at + 1] == 'u' && unit_at(at) >> 10 == 0xD800 >> 10)
      text.replace(at, 12,
                   fmt::format("\\U{:08x}", 0x10000 + ((unit_at(at) & 0x3FF) << 10 | (unit_at(at + 6) & 0x3FF))));
  }
  return text;
}

}  // namespace

Column text_column(std::string name, const std::vector<std::string>& words) {
  return {std::move(name), Column::Holds::text, std::ranges::max(words, {}, &std::string::size).size()};
}

template <class Number>
Cells& Cells::add_number(Number value) {
  if (table_->binary_) {
    bytes_.append(std::string_view(reinterpret_cast<const char*>(&value), sizeof value));
  } else {
    char digits[32];
    bytes_.append(digits, fmt::format_to(digits, FMT_COMPILE("{}"), value));
  }
  end_cell();
  return *this;
}

Cells& Cells::operator<<(double value) { return add_number(value); }
Cells& Cells::operator<<(std::uint64_t value) { return add_number(value); }

Cells& Cells::operator<<(std::string_view text) {
  if (table_->binary_) {
    bytes_.append(text);
    for (std::size_t i = text.size(); i < table_->columns_[column_].widest; ++i) bytes_.push_back('\0');
  } else {
    const bool in_quotes = needs_quotes(text);
    if (in_quotes) bytes_.push_back('"');
    if (!table_->verbatim_ && is_formula(text)) {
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
  if (++column_ == table_->columns_.size()) column_ = 0;
  if (!table_->binary_) bytes_.push_back(column_ == 0 ? '\n' : ',');
}

TableWriter::TableWriter(const std::string& path, int threads, bool verbatim)
    : file_(path), binary_(has_npy_extension(path)), threads_(threads), verbatim_(verbatim) {
  const auto other_formats = {"gz", "zst", "zip", "npz", "json", "tsv", "xlsx", "parquet", "mtx"};
  if (std::ranges::count(other_formats, folded(std::filesystem::path(path).extension().string())) > 0) {
    refuse(path, "the name promises another format, but tables are written as CSV or .npy");
  }
}

void TableWriter::start(std::vector<Column> columns, std::optional<Index> rows) {
  columns_ = std::move(columns);
  if (!binary_) {
    return add(1, [&](Index /*row*/, Cells& cells) {
      for (const Column& column : columns_) cells << column.name;
    });
  }
  if (std::ranges::all_of(columns_, [](const Column& column) { return column.holds == Column::Holds::reals; })) {
    if (!rows) rows_counted_ = 0;
    return file_.write(npy_header("'<f8'", {rows.value_or(0), std::ssize(columns_)}));
  }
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

// That header is padded to 128 bytes, whatever its shape.
void TableWriter::commit() {
  if (rows_counted_) file_.rewrite_start(npy_header("'<f8'", {*rows_counted_, std::ssize(columns_)}));
  file_.commit();
}

void TableWriter::add(Index rows, const std::function<void(Index row, Cells&)>& fill) {
  constexpr Index rows_at_once = 8192;
  struct Work {
    Range range;
    Cells cells;
  };
  if (rows_counted_) *rows_counted_ += rows;
  Index handed_out = 0;
  run_in_order<Work>(
      rows > rows_at_once ? threads_ : 1,
      [&](Work& work) {
        work.range = piece_of(rows, rows_at_once, handed_out++);
        return work.range.count > 0;
      },
      [&](Work& work) {
        work.cells.table_ = this;
        work.cells.bytes_.clear();
        for (Index row = work.range.first; row < work.range.end(); ++row) fill(row, work.cells);
      },
      [&](Work& work) {
        file_.write({work.cells.bytes_.data(), work.cells.bytes_.size()});
        guarded_ += std::exchange(work.cells.guarded_, 0);
      });
}

}  // namespace incerta::io
