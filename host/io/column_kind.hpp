#pragma once

#include "host/io/data_table.hpp"

namespace incerta::io {

enum class ColumnKind {
  /// Perhaps with blanks, or a few stray words.
  numbers,
  categories,
  ids,
  dates,
  /// Words that hardly repeat, such as names or remarks.
  free_text,
  empty,
};

/// From its cells alone: never `ids`.
ColumnKind kind_of_cells(const DataTable& table, Index column);
/// From its name too.
ColumnKind kind_of_column(const DataTable& table, Index column);

}  // namespace incerta::io
