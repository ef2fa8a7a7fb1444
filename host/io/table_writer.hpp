#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "host/io/output_file.hpp"
#include "incerta/view.hpp"

namespace incerta::io {

/// Writes a table as CSV with digits that round-trip, or as .npy if the path ends so. A .npy table is float64
/// [rows, columns]; with an id column it is a record array, since float64 cannot hold every id.
class TableWriter {
 public:
  /// Opens the file now, so that a bad path is refused before any work.
  explicit TableWriter(const std::string& path);

  /// `id_column` may be empty; otherwise it comes first.
  void start(const std::string& id_column, const std::vector<std::string>& columns, Index rows);
  void add(std::span<const double> row);
  void add(std::uint64_t id, std::span<const double> row);
  void commit();

 private:
  void flush();

  OutputFile file_;
  bool binary_;
  fmt::memory_buffer pending_;
};

}  // namespace incerta::io
