#include "incerta/io/problems.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "host/io/table/column_kind.hpp"

namespace incerta::io {
namespace {

constexpr Index most_assets = 10'000;

bool starts_with_count(const TextFile& text, const TextFormat& format) {
  const TextLayout lines = layout_of(text.head(), text.name(), format, {.most_columns = 1, .is_ragged = true});
  return lines.sample.size() > 1 && parse_id(lines.sample[0][0]) && !is_number(lines.sample[1][0]);
}

// Reads the OR-Library's layout, from the row after the number of assets.
MarketFile read_estimates(TextRows& rows, Index assets) {
  if (assets < 1 || assets > most_assets) rows.refuse_line("there must be from 1 to {} assets", most_assets);
  const auto next = [&](std::size_t count, const char* what) {
    if (!rows.next()) refuse(rows.name(), "ends where there should be {}; is it cut short?", what);
    std::vector<double> numbers;
    for (const std::string_view field : rows.fields()) numbers.push_back(rows.number(field, "entry"));
    if (numbers.size() != count) rows.refuse_line("there should be {}", what);
    return numbers;
  };
  MarketFile file;
  std::vector<double> deviations;
  for (Index i = 0; i < assets; ++i) {
    const std::vector<double> own = next(2, "a mean and a standard deviation");
    if (own[1] < 0) rows.refuse_line("a standard deviation cannot be negative");
    file.market.means.push_back(own[0]);
    deviations.push_back(own[1]);
    file.assets.push_back(std::to_string(i + 1));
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
    covariance[i * assets + j] = own[2] * deviations[i] * deviations[j];
    covariance[j * assets + i] = covariance[i * assets + j];
  }
  if (rows.next()) rows.refuse_line("there is more after the last correlation");
  return file;
}

struct AssetHistory {
  std::vector<Index> columns;
  /// The table's rows that are used, from the oldest.
  std::vector<Index> rows;
  /// [assets][the table's rows]
  std::vector<std::vector<double>> values;
  bool has_dates = false;
};

void require_one_row_per_date(const DataTable& table, Index column) {
  std::set<std::string_view> seen;
  for (Index row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    if (std::ranges::none_of(cell, is_digit))
      refuse(table.place(row, column), "{} is no date; delete the row", shown(cell));
    if (!seen.insert(cell).second)
      refuse(table.place(row, column), "{} repeats; give each date one row, and each asset a column", shown(cell));
  }
}

// Chooses the columns of assets, and returns that of the dates, or else of labels that may stand for dates.
std::optional<Index> choose_assets(const DataTable& table, const MarketFileOptions& options, AssetHistory& history) {
  const auto has_field = [&](std::string_view field) {
    const auto names_it = [&](const std::string& name) {
      return std::ranges::count(words_of(lower_case(name)), field) > 0;
    };
    return std::ranges::any_of(table.names(), names_it);
  };
  std::vector<bool> ignored(table.columns());
  for (const std::string& name : options.ignore) ignored[table.column(name, mark_settings("[[ignore]]"))] = true;
  if (options.ignore.empty() && has_field("close") && (has_field("open") || has_field("volume")))
    refuse(table.path(),
           "holds more than an asset's close, but each column must be an asset; [[ignore]] leaves some out");
  std::optional<Index> dates;
  std::optional<Index> labels;
  std::vector<ColumnKind> kinds;
  for (Index column = 0; column < table.columns(); ++column) {
    const ColumnKind kind = kind_of_cells(table, column);
    kinds.push_back(kind);
    const bool has_numbers = kind == ColumnKind::numbers || kind == ColumnKind::numbers_with_units;
    const int step = counting_step(table, column);
    if (holds_times(table, column, kind)) {
      if (!dates || (kind == ColumnKind::dates && kinds[*dates] != kind)) dates = column;
    } else if (!has_numbers || step != 0 || (column == 0 && is_among(folded("-" + table.names()[0]), "- -unnamed0"))) {
      if (column == 0 && step <= 0 && kind != ColumnKind::empty) labels = column;
      if (column > 0 && !ignored[column])
        table.reading().notice(fmt::format("the column {} holds no prices or returns", shown(table.names()[column])));
    } else if (!ignored[column]) {
      history.columns.push_back(column);
      history.values.push_back(table.numbers(column));
    }
  }
  if (history.columns.empty() || std::ssize(history.columns) > most_assets)
    refuse(table.path(), "must have from 1 to {} columns of assets", most_assets);
  if (dates) {
    const ColumnKind kind = kinds[*dates];
    history.has_dates = kind == ColumnKind::dates || kind == ColumnKind::numbers;
    if (kind == ColumnKind::dates) require_one_row_per_date(table, *dates);
  }
  return dates ? dates : labels;
}

void choose_rows(const DataTable& table, const MarketFileOptions& options, AssetHistory& history) {
  for (Index row = 0; row < table.rows(); ++row) {
    const auto gap = std::ranges::find_if(history.values, [&](const auto& own) { return std::isnan(own[row]); });
    if (gap == history.values.end()) {
      history.rows.push_back(row);
      continue;
    }
    const Index column = history.columns[gap - history.values.begin()];
    if (!options.drop_gaps || !is_missing(table.cell(row, column))) {
      refuse(table.place(row, column),
             "{} is not a number; [[ignore]] leaves out a column, and [[drop_gaps=true]] the rows with gaps",
             shown(table.cell(row, column)));
    }
  }
  if (std::ssize(history.rows) < table.rows())
    table.reading().notice(fmt::format("{} rows with gaps were dropped", table.rows() - std::ssize(history.rows)));
  if (history.rows.size() < 3) refuse(table.path(), "needs at least three whole rows");
}

// Labels that are not dates say nothing of the order, which only prices depend on.
RowOrder order_of(const DataTable& table, Index column, const TimeTrend& trend, bool are_dates, bool are_prices) {
  if (!are_dates && (!are_prices || trend.order == RowOrder::oldest_first)) return RowOrder::oldest_first;
  const std::optional<Index> row = trend.fault ? trend.fault : trend.repeat;
  if (are_dates && trend.order && !row) return *trend.order;
  refuse(
      table.place(row.value_or(0), column),
      "{} is no date, is out of order, repeats or may run either way; sort the rows, one for each date, and write "
      "the dates as year-month-day. Or if the rows are in order, pass [[order=oldest_first]] or [[order=newest_first]]",
      shown(table.cell(row.value_or(0), column)));
}

bool is_in_per_cents(const DataTable& table, Index row, Index column) {
  const std::string& name = table.names()[column];
  return table.cell(row, column).ends_with('%') || name.ends_with("(%)") || name.ends_with("[%]") ||
         name.ends_with(" %");
}

bool holds_prices(const DataTable& table, const AssetHistory& history, const MarketFileOptions& options) {
  if (options.prices || options.returns || options.percent) return options.prices;
  const auto is_marked = [&](Index column) { return is_in_per_cents(table, history.rows[0], column); };
  if (const auto marked = std::ranges::find_if(history.columns, is_marked); marked != history.columns.end()) {
    if (std::ranges::all_of(history.columns, is_marked)) return false;
    refuse(table.path(),
           "only some columns, such as {}, are per cents; each must be an asset, and [[ignore]] leaves some out",
           shown(table.names()[*marked]));
  }
  Index negatives = 0;
  Index jumps = 0;
  double greatest = 0;
  for (const std::vector<double>& own : history.values) {
    double last = own[history.rows[0]];
    for (const Index row : history.rows) {
      negatives += own[row] < 0 ? 1 : 0;
      jumps += own[row] > 2 * last || last > 2 * own[row] ? 1 : 0;
      greatest = std::max(greatest, std::fabs(own[row]));
      last = own[row];
    }
  }
  const Index values = std::ssize(history.rows) * std::ssize(history.values);
  constexpr double largest_usual_return = 2;
  const bool are_small = greatest <= largest_usual_return;
  const bool are_often_negative = 20 * negatives >= values;
  const bool often_jump = 5 * jumps > values;
  if (negatives > 0 && (are_small || are_often_negative)) return false;
  if (are_small || often_jump)
    refuse(table.path(),
           "may hold prices or returns; pass [[prices=true]] or [[returns=true]], or for per cents [[percent=true]]");
  return true;
}

// Few assets move by 8% on a usual day, or by 20% in a usual month or year.
void require_fractions(const DataTable& table, Index column, const std::vector<double>& returns, double days_apart) {
  const double size = std::sqrt(std::transform_reduce(returns.begin(), returns.end(), returns.begin(), 0.0) /
                                static_cast<double>(returns.size()));
  constexpr double largest_daily_move = 0.08;
  constexpr double largest_longer_move = 0.2;
  const bool is_daily = days_apart > 0 && days_apart < 3;
  if (size <= (is_daily ? largest_daily_move : largest_longer_move)) return;
  refuse(table.path(),
         "as fractions, the returns of {} are about {:.0f}% a period; pass [[percent=true]], or [[returns=true]] if so",
         shown(table.names()[column]), 100 * size);
}

MarketFile read_history(const DataTable& table, const MarketFileOptions& options) {
  AssetHistory history;
  const std::optional<Index> dates = choose_assets(table, options, history);
  choose_rows(table, options, history);
  const bool prices = holds_prices(table, history, options);
  const TimeTrend trend = dates ? trend_of(table, *dates) : TimeTrend{};
  std::optional<RowOrder> order = options.order;
  if (!order && dates) order = order_of(table, *dates, trend, history.has_dates, prices);
  if (order == RowOrder::newest_first) std::ranges::reverse(history.rows);
  MarketFile file;
  std::vector<std::vector<double>> returns(history.columns.size());
  for (std::size_t asset = 0; asset < returns.size(); ++asset) {
    const Index column = history.columns[asset];
    const bool is_per_cent =
        options.percent || (!prices && !options.returns && is_in_per_cents(table, history.rows[0], column));
    double last = 0;
    for (const Index row : history.rows) {
      const bool is_divided = table.cell(row, column).ends_with('%');
      const double value = history.values[asset][row] / (is_per_cent && !is_divided ? 100 : 1);
      if (prices && value <= 0)
        refuse(table.place(row, column), "a price must be above 0; for returns, pass [[returns=true]]");
      if (!prices && value < -1)
        refuse(table.place(row, column), "a return cannot be below -1; for per cents, pass [[percent=true]]");
      if (!prices || last > 0) returns[asset].push_back(prices ? value / last - 1 : value);
      last = value;
    }
    if (!prices && !options.returns && !is_per_cent) require_fractions(table, column, returns[asset], trend.days_apart);
    file.assets.push_back(table.names()[column]);
    if (prices) file.market.prices.push_back(last);
  }
  file.periods = std::ssize(returns[0]);
  std::vector<double> by_asset;
  for (const std::vector<double>& own : returns) by_asset.insert(by_asset.end(), own.begin(), own.end());
  Market estimate = estimate_market({by_asset.data(), {file.periods, std::ssize(returns)}, {1, file.periods}});
  estimate.prices = std::move(file.market.prices);
  file.market = std::move(estimate);
  if (file.periods <= std::ssize(file.assets))
    table.reading().notice(
        "there are no more returns than assets, so some portfolios seem far less risky than they are");
  return file;
}

}  // namespace

MarketFile read_market(const std::string& path, const MarketFileOptions& options, const ReadOptions& reading) {
  if (options.prices && (options.returns || options.percent))
    refuse_usage("[[prices]] excludes [[returns]] and [[percent]]");
  auto text = std::make_unique<TextFile>(path, reading.format);
  TextFormat format = reading.format;
  format.has_header = false;
  if (!starts_with_count(*text, format)) return read_history({std::move(text), {.wanted = {"date"}}, reading}, options);
  if (options.prices || options.returns || options.percent || !options.ignore.empty())
    refuse(text->name(), "is in the OR-Library's layout, so it takes none of the options for tables");
  TextRows rows(*text, layout_of(text->head(), text->name(), format, {.least_columns = 2, .is_ragged = true}));
  rows.next();
  return read_estimates(rows, parse_number<Index>(rows.field(0)).value_or(0));
}

}  // namespace incerta::io
