#include "host/io/table/time_order.hpp"

#include <algorithm>
#include <cmath>
#include <regex>

#include "host/io/text/dates.hpp"
#include "host/io/text/headings.hpp"

namespace incerta::io {
namespace {

TimeTrend trend_in_style(const DataTable& table, Index column, std::span<const std::uint32_t> groups, DateStyle style) {
  std::vector<double> last(groups.empty() ? 1 : std::ranges::max(groups) + 1, NAN);
  TimeTrend trend;
  for (Index row = 0; row < table.rows(); ++row) {
    const std::optional<double> date = date_in(table.cell(row, column), style);
    const bool is_pair = contains(table.cell(row, column), "/");
    const std::optional<double> time = date || is_pair ? date : parse_real(table.cell(row, column));
    if (!time) return {.fault = row};
    double& previous = last[groups.empty() ? 0 : groups[row]];
    const double step = *time - previous;
    previous = *time;
    if (step == 0 && !trend.repeat) trend.repeat = row;
    if (step == 0 || std::isnan(step)) continue;
    const RowOrder order = step > 0 ? RowOrder::oldest_first : RowOrder::newest_first;
    if (trend.order.value_or(order) != order) return {.fault = row};
    trend.order = order;
    if (date) trend.days_apart += std::fabs(step) / static_cast<double>(table.rows() - 1);
  }
  return trend;
}

// Whether the cells all name a year, as dates do in a language or a form that `date_in` does not know.
bool cells_hold_years(const DataTable& table, Index column) {
  static const std::regex year(R"((^|[ /.,-])(19|20)\d\d($|[ /.,:-]))");
  constexpr Index cells_sampled = 100;
  constexpr std::size_t longest_date = 50;
  for (Index row = 0; row < table.rows(); row += 1 + table.rows() / cells_sampled) {
    const std::string_view cell = table.cell(row, column).substr(0, longest_date);
    if (!std::regex_search(cell.begin(), cell.end(), year)) return false;
  }
  return true;
}

}  // namespace

bool holds_times(const DataTable& table, Index column, ColumnKind kind) {
  if (kind == ColumnKind::dates || kind == ColumnKind::empty) return kind == ColumnKind::dates;
  const std::string& name = table.names()[column];
  if (is_among(last_word_of(name), "date datetime timestamp") ||
      is_among(folded(name), "dates day week month quarter year period time step datum fecha season visit wave"))
    return true;
  if (kind != ColumnKind::numbers) return cells_hold_years(table, column);
  // Whole years or encoded dates are times if they run one way in small steps, as prices and counts do not.
  const std::vector<double> numbers = table.numbers(column);
  const auto is_year = [](double x) { return x >= 1700 && x <= 2100 && x == std::floor(x); };
  const auto is_encoded = [](double x) { return may_encode_date(x) && x == std::floor(x); };
  const double mean_step = std::fabs(numbers.back() - numbers[0]) / static_cast<double>(table.rows());
  const bool fits = std::ranges::all_of(numbers, is_year)
                        ? mean_step <= 1
                        : std::ranges::all_of(numbers, is_encoded) && (numbers[0] > 1e5 || mean_step <= 31);
  return fits && trend_of(table, column).order;
}

TimeTrend trend_of(const DataTable& table, Index column, std::span<const std::uint32_t> groups) {
  TimeTrend best{.fault = 0};
  for (const DateStyle style : date_styles) {
    const TimeTrend trend = trend_in_style(table, column, groups, style);
    if (!trend.fault && !best.fault && trend.order != best.order) return {.fault = 0};
    if (best.fault ? !trend.fault || trend.fault > best.fault : !trend.fault && trend.days_apart < best.days_apart)
      best = trend;
  }
  return best;
}

}  // namespace incerta::io
