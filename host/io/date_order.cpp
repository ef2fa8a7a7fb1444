#include "host/io/date_order.hpp"

#include <algorithm>
#include <cmath>

#include "host/io/cell_values.hpp"

namespace incerta::io {
namespace {

// The year, the month, the day and any time. Empty if the cell cannot be read so.
std::vector<double> date_key(std::string_view cell, bool day_first) {
  if (const auto number = is_date(cell) ? std::nullopt : parse_number<double>(cell)) return {*number};
  std::vector<double> parts;
  const std::string letters = folded(cell);
  for (std::size_t at = 0, end = 0; (at = cell.find_first_of("0123456789", end)) != std::string_view::npos;) {
    end = cell.find_first_not_of("0123456789", at);
    parts.push_back(parse_number<double>(cell.substr(at, end - at)).value_or(0));
  }
  if (parts.empty()) return {};
  const bool year_first = parts[0] > 31;
  constexpr std::string_view months = "janfebmaraprmayjunjulaugsepoctnovdec";
  for (int month = 1; month <= 12; ++month) {
    if (letters.find(months.substr(3 * month - 3, 3)) == std::string::npos) continue;
    parts.insert(parts.begin() + (year_first ? 1 : 0), month);
    day_first = false;
    break;
  }
  if (!year_first && parts.size() >= 2) {
    if (day_first && parts.size() >= 3) std::swap(parts[0], parts[1]);
    std::rotate(parts.begin(), parts.begin() + (parts.size() >= 3 ? 2 : 1),
                parts.begin() + (parts.size() >= 3 ? 3 : 2));
    if (parts[1] > 12) return {};
  }
  if (parts.size() > 3 && (letters.ends_with("am") || letters.ends_with("pm")))
    parts[3] = std::fmod(parts[3], 12) + (letters.ends_with("pm") ? 12 : 0);
  if (parts[0] < 100 && parts.size() >= 2) parts[0] += parts[0] < 69 ? 2000 : 1900;
  return parts;
}

// The first row that breaks this direction, or the number of rows.
Index first_out_of_order(const DataTable& table, Index column, bool day_first, bool falling) {
  std::vector<double> last;
  for (Index row = 0; row < table.rows(); ++row) {
    const std::vector<double> key = date_key(table.cell(row, column), day_first);
    if (key.empty() || (row > 0 && !(falling ? key < last : last < key))) return row;
    last = key;
  }
  return table.rows();
}

}  // namespace

bool runs_from_newest(const DataTable& table, Index column) {
  const auto reach = [&](bool falling) {
    return std::max(first_out_of_order(table, column, false, falling),
                    first_out_of_order(table, column, true, falling));
  };
  const Index rising = reach(false);
  const Index falling = reach(true);
  const Index row = std::max(rising, falling);
  if (row < table.rows())
    refuse(table.place(row, column), "{} is no date, is out of order or repeats; sort the rows, one for each date",
           shown(table.cell(row, column)));
  if (rising == falling) refuse(table.place(0, column), "these dates may run either way; write them as year-month-day");
  return falling > rising;
}

}  // namespace incerta::io
