#pragma once

#include "host/io/table/data_table.hpp"

namespace incerta::io {

enum class ColumnKind {
  /// Numbers, perhaps with blanks, or a few stray words.
  numbers,
  /// Many different amounts with units, such as "12.5 kg".
  numbers_with_units,
  categories,
  ids,
  /// Distinct whole numbers, under a heading such as "Invoice number" or "Reynolds number".
  ids_or_numbers,
  dates,
  /// Words that hardly repeat, such as names or remarks.
  free_text,
  empty,
};

/// A column's kind, judged by its cells alone. It is never `ids`.
ColumnKind kind_of_cells(const DataTable& table, Index column);
/// A column's kind, judged by its cells and its heading.
ColumnKind kind_of_column(const DataTable& table, Index column);

/// 1 or -1 if the column counts the rows up or down, from or to 0 or 1; otherwise 0.
int counting_step(const DataTable& table, Index column);

}  // namespace incerta::io
