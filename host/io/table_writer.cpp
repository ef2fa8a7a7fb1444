#include "host/io/table_writer.hpp"

#include <fmt/compile.h>

#include <regex>

#include "host/io/npy_file.hpp"
#include "host/io/refuse.hpp"

namespace incerta::io {
namespace {

template <class T>
std::string_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

}  // namespace

TableWriter::TableWriter(const std::string& path) : file_(path), binary_(has_npy_extension(path)) {
  if (std::regex_search(path, std::regex(R"(\.(gz|zst|zip|npz|json|tsv|xlsx|parquet)$)", std::regex::icase))) {
    refuse(path, "the name promises another format, but tables are written as CSV or .npy");
  }
}

void TableWriter::start(const std::string& id_column, const std::vector<std::string>& columns, Index rows) {
  if (!binary_) {
    file_.write(fmt::format("{}{}{}\n", id_column, id_column.empty() ? "" : ",", fmt::join(columns, ",")));
  } else if (id_column.empty()) {
    file_.write(npy_header("'<f8'", {rows, std::ssize(columns)}));
  } else {
    file_.write(npy_header(
        fmt::format("[('{}', '<u8'), ('{}', '<f8')]", id_column, fmt::join(columns, "', '<f8'), ('")), {rows}));
  }
}

void TableWriter::add(std::span<const double> row) {
  if (binary_) {
    pending_.append(bytes_of(row));
  } else {
    for (const double& value : row) {
      fmt::format_to(fmt::appender(pending_), FMT_COMPILE("{}{}"), value, &value == &row.back() ? '\n' : ',');
    }
  }
  if (pending_.size() >= std::size_t{1} << 20) flush();
}

void TableWriter::add(std::uint64_t id, std::span<const double> row) {
  if (binary_) {
    pending_.append(bytes_of<std::uint64_t>({&id, 1}));
  } else {
    fmt::format_to(fmt::appender(pending_), FMT_COMPILE("{},"), id);
  }
  add(row);
}

void TableWriter::flush() {
  file_.write({pending_.data(), pending_.size()});
  pending_.clear();
}

void TableWriter::commit() {
  flush();
  file_.commit();
}

}  // namespace incerta::io
