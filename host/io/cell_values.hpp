#pragma once

// What the cells of a table mean.

#include <string_view>
#include <vector>

#include "host/io/data_table.hpp"

namespace incerta::io {

/// Blank, or a usual word for a missing number, such as NA.
bool is_missing(std::string_view cell);
/// With a decimal point or a decimal comma, and perhaps with grouped digits, a currency or a per cent sign.
bool is_number(std::string_view cell);
/// Or a time of day.
bool is_date(std::string_view cell);

/// The column's own cells say which it is, or else those of the other columns. If none do, as with 1,500 alone, the
/// column is refused; so is 1.500, if an earlier table of the same kind had a decimal comma.
char decimal_mark_of(const DataTable& table, Index column, char earlier_mark = '.');
/// NaN where a cell holds no number.
std::vector<double> numbers_in(const DataTable& table, Index column, char decimal_mark);

}  // namespace incerta::io
