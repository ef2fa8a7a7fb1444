#pragma once

// Which way a table's rows run in time.

#include <span>

#include "host/io/table/column_kind.hpp"

namespace incerta::io {

/// Whether a column holds dates, or its heading or its values show that it holds times. `kind` is its `kind_of_cells`.
bool holds_times(const DataTable& table, Index column, ColumnKind kind);

struct TimeTrend {
  /// What the dates show, in every style in which they run one way. Empty if they never change.
  std::optional<RowOrder> order{};
  /// The first row that is no date or is out of order, or the first of all if the order depends on the style.
  std::optional<Index> fault{};
  /// The first row with the date of the one before it.
  std::optional<Index> repeat{};
  /// The days from one row to the next, on average; or 0 for times that are not dates.
  double days_apart = 0;
};

/// Each row is compared with the last in its group. Without `groups`, all rows are one.
TimeTrend trend_of(const DataTable& table, Index column, std::span<const std::uint32_t> groups = {});

}  // namespace incerta::io
