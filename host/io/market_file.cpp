#include "host/io/market_file.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/io/cell_values.hpp"
#include "host/io/column_kind.hpp"
#include "host/io/date_order.hpp"
#include "host/io/text_file.hpp"

namespace incerta::io {
namespace {

constexpr Index most_assets = 10'000;

// The rows after the number of assets.
MarketFile read_estimates(TextRows& rows, Index assets) {
  if (assets < 1 || assets > most_assets) rows.refuse_line("there must be from 1 to {} assets", most_assets);
  const auto next = [&](std::size_t count, const char* what) {
    if (!rows.next()) refuse(rows.name(), "ends where there should be {}; is it cut short?", what);
    std::vector<double> numbers;
    for (const std::string_view field : rows.fields()) numbers.push_back(parse_real(field).value_or(NAN));
    if (numbers.size() != count || !std::isfinite(std::accumulate(numbers.begin(), numbers.end(), 0.0)))
      rows.refuse_line("there should be {}", what);
    return numbers;
  };
  MarketFile file;
  std::vector<double> deviations;
  for (Index i = 0; i < assets; ++i) {
    const std::vector<double> own = next(2, "a mean and a standard deviation");
    if (own[1] < 0) rows.refuse_line("a standard deviation cannot be negative");
    file.market.means.push_back(own[0]), deviations.push_back(own[1]), file.assets.push_back(std::to_string(i + 1));
  }
  std::vector<double>& covariance = file.market.covariance;
  covariance.assign(assets * assets, NAN);
  for (Index pair = 0; pair < assets * (assets + 1) / 2; ++pair) {
    const std::vector<double> own = next(3, "two assets and their correlation");
    const Index i = parse_number<Index>(rows.field(0)).value_or(0) - 1;
    const Index j = parse_number<Index>(rows.field(1)).value_or(0) - 1;
    if (std::min(i, j) < 0 || std::max(i, j) >= assets) rows.refuse_line("assets count from 1 to {}", assets);
    if (std::fabs(own[2]) > 1 || (i == j && own[2] != 1))
      rows.refuse_line("a correlation is from -1 to 1, and an asset's own is 1");
    if (!std::isnan(covariance[i * assets + j])) rows.refuse_line("this pair is given twice");
    covariance[i * assets + j] = covariance[j * assets + i] = own[2] * deviations[i] * deviations[j];
  }
  if (rows.next()) rows.refuse_line("there is more after the last correlation");
  return file;
}

struct History {
  std::vector<Index> columns;
  /// The table's, from the oldest.
  std::vector<Index> rows;
  /// [assets][the table's rows]
  std::vector<std::vector<double>> values;
};

// As 20240131 or 202401.
bool is_packed_date(std::string_view cell) {
  const int month = cell.size() == 6 || cell.size() == 8 ? parse_number<int>(cell.substr(4, 2)).value_or(0) : 0;
  return month >= 1 && month <= 12 && parse_id(cell) && (cell.starts_with("19") || cell.starts_with("20"));
}

std::optional<Index> column_of_dates(const DataTable& table) {
  for (Index column = 0; column < table.columns(); ++column) {
    if (kind_of_cells(table, column) == ColumnKind::dates) return column;
  }
  for (Index column = 0; column < table.columns(); ++column) {
    const std::string name = folded(table.names()[column]);
    const auto usual = {"dates", "day", "week", "month", "year", "period", "time", "timestamp"};
    Index row = 0;
    while (row < table.rows() && is_packed_date(table.cell(row, column))) ++row;
    if (row == table.rows() || name.ends_with("date") || std::ranges::count(usual, name) > 0) return column;
  }
  return std::nullopt;
}

// From 0 or 1, down or up the table.
bool counts_rows(const DataTable& table, Index column) {
  const Index last = table.rows() - 1;
  const bool falls = parse_id(table.cell(0, column)) > parse_id(table.cell(last, column));
  const auto count_at = [&](Index row) { return parse_number<Index>(table.cell(falls ? last - row : row, column)); };
  const Index first = count_at(0) == 0 ? 0 : 1;
  Index row = 0;
  while (row <= last && count_at(row) == first + row) ++row;
  return row > last;
}

History history_in(const DataTable& table, const MarketRequest& request, const Reading& reading) {
  if (table.find("open") && table.find("close"))
    refuse(table.path(), "holds one asset's open and close, but each column must be an asset");
  std::vector<bool> ignored(table.columns());
  for (const std::string& name : request.ignored) ignored[table.column(name, "--ignore")] = true;
  History history;
  const std::optional<Index> dates = column_of_dates(table);
  for (Index column = 0; column < table.columns(); ++column) {
    // R and pandas write their row numbers without a name.
    if (ignored[column] || column == dates || (column == 0 && table.names()[0].empty())) continue;
    if (counts_rows(table, column)) {
      reading.notice(fmt::format("the column {} counts the rows, so it is not an asset", shown(table.names()[column])));
      continue;
    }
    history.columns.push_back(column);
    history.values.push_back(numbers_in(table, column, decimal_mark_of(table, column)));
  }
  if (history.columns.empty() || std::ssize(history.columns) > most_assets)
    refuse(table.path(), "must have from 1 to {} columns of assets", most_assets);
  for (Index row = 0; row < table.rows(); ++row) {
    const auto gap = std::ranges::find_if(history.values, [&](const auto& own) { return std::isnan(own[row]); });
    if (gap == history.values.end()) {
      history.rows.push_back(row);
      continue;
    }
    const Index column = history.columns[gap - history.values.begin()];
    if (!request.drop_gaps || !is_missing(table.cell(row, column))) {
      refuse(table.place(row, column),
             "{} is not a number; --ignore leaves out a column, and --missing drop the rows with gaps",
             shown(table.cell(row, column)));
    }
  }
  if (std::ssize(history.rows) < table.rows())
    reading.notice(fmt::format("{} rows with gaps were dropped", table.rows() - std::ssize(history.rows)));
  if (history.rows.size() < 3) refuse(table.path(), "needs at least three whole rows");
  if (!dates) reading.notice("there are no dates, so the first row is taken as the oldest");
  if (dates && runs_from_newest(table, *dates)) std::ranges::reverse(history.rows);
  return history;
}

bool holds_prices(const DataTable& table, const History& history, const MarketRequest& request) {
  if (request.prices || request.returns || request.percent) return request.prices;
  Index losses = 0;
  double greatest = 0;
  for (const std::vector<double>& own : history.values) {
    for (const Index row : history.rows)
      losses += own[row] < 0 ? 1 : 0, greatest = std::max(greatest, std::fabs(own[row]));
  }
  if (losses > 0 && (greatest <= 2 || 20 * losses >= std::ssize(history.rows) * std::ssize(history.values)))
    return false;
  if (greatest <= 2) refuse(table.path(), "may hold prices or returns; pass --prices or --returns");
  return true;
}

// The sample covariance, over n - 1.
void estimate_market(std::vector<std::vector<double>> returns, MarketFile& file) {
  const auto periods = static_cast<double>(file.periods = std::ssize(returns[0]));
  const std::size_t assets = returns.size();
  file.market.covariance.resize(assets * assets);
  for (std::size_t i = 0; i < assets; ++i) {
    const double mean = file.market.means.emplace_back(std::reduce(returns[i].begin(), returns[i].end()) / periods);
    for (double& value : returns[i]) value -= mean;
    for (std::size_t j = 0; j <= i; ++j) {
      file.market.covariance[i * assets + j] = file.market.covariance[j * assets + i] =
          std::transform_reduce(returns[i].begin(), returns[i].end(), returns[j].begin(), 0.0) / (periods - 1);
    }
  }
}

MarketFile read_history(const std::string& path, const MarketRequest& request, const Reading& reading) {
  const DataTable table(path, {"date"}, Header::unstated, reading);
  const History history = history_in(table, request, reading);
  const bool prices = holds_prices(table, history, request);
  MarketFile file;
  std::vector<std::vector<double>> returns(history.columns.size());
  for (std::size_t asset = 0; asset < returns.size(); ++asset) {
    const Index column = history.columns[asset];
    double last = 0;
    for (const Index row : history.rows) {
      const bool is_marked = table.cell(row, column).ends_with('%');
      const double value = history.values[asset][row] / (request.percent && !is_marked ? 100 : 1);
      if (prices && value <= 0)
        refuse(table.place(row, column), "a price must be above 0; for returns, pass --returns");
      if (!prices && value < -1)
        refuse(table.place(row, column), "a return cannot be below -1; for per cents, pass --percent");
      if (!prices || last > 0) returns[asset].push_back(prices ? value / last - 1 : value);
      last = value;
    }
    file.assets.push_back(table.names()[column]);
    if (prices) file.market.prices.push_back(last);
  }
  estimate_market(std::move(returns), file);
  if (file.periods <= std::ssize(file.assets))
    reading.notice("there are no more returns than assets, so some portfolios seem far less risky than they are");
  return file;
}

}  // namespace

MarketFile read_market(const std::string& path, const MarketRequest& request, const Reading& reading) {
  if (is_pipe(path)) refuse(path, "must be a file, since its layout is found by a first reading");
  TextFile text(path);
  TextRows rows(text);
  if (!rows.next()) refuse(text.name(), "is empty");
  const auto assets = rows.fields().size() == 1 ? parse_number<Index>(rows.field(0)) : std::nullopt;
  if (!assets) return read_history(path, request, reading);
  if (request.prices || request.returns || request.percent || !request.ignored.empty())
    refuse(text.name(), "is in the OR-Library's layout, so it takes none of the flags for tables");
  return read_estimates(rows, *assets);
}

}  // namespace incerta::io
