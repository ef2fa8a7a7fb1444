#pragma once

#include "host/io/data_table.hpp"

namespace incerta::io {

/// Whether a column of dates, or of numbers that stand for them, runs from the newest. Refuses one that has no order.
bool runs_from_newest(const DataTable& table, Index column);

}  // namespace incerta::io
