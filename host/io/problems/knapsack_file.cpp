#include "incerta/io/problems.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "host/io/table/data_table.hpp"

namespace incerta::io {
namespace {

constexpr double exact_in_double = 0x1p53;

// Appends the numbers as whole multiples of one power of ten, and returns how many of those make 1. Digits past a
// double's precision of the largest are cut off, so that items that fit exactly still do.
double append_whole(std::span<const double> numbers, const Place& place, std::vector<Index>& whole) {
  constexpr double most_in_a_sum = 0x1p61;
  constexpr double least_when_cut = 1e6;
  constexpr double one_rounding = 4e-16;
  double greatest = 0;
  double sum = 0;
  for (const double x : numbers) {
    greatest = std::max(greatest, std::fabs(x));
    sum += std::fabs(x);
  }
  // A per cent sign, or a spreadsheet's sums, may leave a number one rounding away from its decimal.
  double scale = 1;
  const auto is_whole = [&](double x) {
    return std::fabs(std::round(x * scale) / scale - x) <= (x == std::round(x) ? 0 : one_rounding * std::fabs(x));
  };
  while (!std::ranges::all_of(numbers, is_whole) && 10 * scale * greatest < exact_in_double &&
         10 * scale * sum < most_in_a_sum)
    scale *= 10;
  for (const double x : numbers) {
    if (!(greatest * scale < exact_in_double) || (!is_whole(x) && std::fabs(x * scale) < least_when_cut))
      refuse(place, "these numbers span more than 15 digits, too many to add; round them");
    whole.push_back(static_cast<Index>(is_whole(x) ? std::round(x * scale) : std::floor(x * scale)));
  }
  return scale;
}

void add_capacity(std::string name, std::vector<double> weights, double capacity, const Place& place,
                  KnapsackFile& file) {
  weights.push_back(capacity);
  file.weight_scales.push_back(append_whole(weights, place, file.knapsack.weights));
  file.knapsack.capacities.push_back(file.knapsack.weights.back());
  file.knapsack.weights.pop_back();
  file.capacity_names.push_back(std::move(name));
}

double capacity_in(const std::string& word) {
  const std::optional<double> capacity = parse_real(trimmed(std::string_view(word).substr(word.rfind('=') + 1)));
  if (!(capacity >= 0))
    refuse_option("capacities", "{} is not a number from 0, such as 15 or volume=2.5; give each capacity on its own",
                  shown(word));
  return capacity.value_or(0);
}

std::vector<double> column_numbers(const DataTable& table, Index column, bool may_be_negative) {
  std::vector<double> numbers = table.numbers(column);
  for (Index row = 0; row < table.rows(); ++row) {
    if (std::isnan(numbers[row]) || (numbers[row] < 0 && !may_be_negative))
      refuse(table.place(row, column), "{} is not a number{}", shown(table.cell(row, column)),
             may_be_negative ? "" : " from 0");
  }
  return numbers;
}

KnapsackFile read_items(std::unique_ptr<TextFile> text, const KnapsackFileOptions& options,
                        const ReadOptions& reading) {
  if (options.instance) refuse_option("instance", "is for a file of several problems, but {} is a table", text->name());
  std::vector<std::string> limited;
  limited.reserve(options.capacities.size());
  for (const std::string& word : options.capacities)
    limited.push_back(word.find('=') == std::string::npos ? "weight" : word.substr(0, word.rfind('=')));
  for (const std::string& name : limited) {
    if (std::ranges::count(limited, name) > 1)
      refuse_option("capacities", "is given twice for {}; name another column as volume=2.5", shown(name));
  }
  std::vector<std::string> wanted = limited;
  wanted.insert(wanted.end(), {"name", "value", "count"});
  const DataTable table(std::move(text), {.wanted = wanted, .needs_header = true}, reading);
  if (limited.empty()) refuse(table.path(), "is a table of items, so it needs [[capacities]]");

  KnapsackFile file;
  std::vector<Index> used;
  const auto first_of = [&](std::initializer_list<const char*> names) -> std::optional<Index> {
    for (const char* name : names) {
      if (const auto column = table.find(name); column && std::ranges::count(used, *column) == 0) {
        used.push_back(*column);
        return column;
      }
    }
    return std::nullopt;
  };
  const auto column_place = [&](Index column) {
    return fmt::format("{}, column {}", table.path(), shown(table.names()[column]));
  };
  for (std::size_t k = 0; k < limited.size(); ++k) {
    const Index column = table.column(limited[k], mark_settings("[[capacities]] (write it as COLUMN=AMOUNT)"));
    used.push_back(column);
    add_capacity(table.names()[column], column_numbers(table, column, false), capacity_in(options.capacities[k]),
                 column_place(column), file);
  }
  const auto usual = options.value_column.empty() ? first_of({"value", "profit", "price"}) : std::nullopt;
  const Index value = usual ? *usual
                            : table.column(options.value_column.empty() ? "value" : options.value_column,
                                           mark_settings("[[value_column]]"));
  if (!usual) used.push_back(value);
  file.value_scale = append_whole(column_numbers(table, value, true), column_place(value), file.knapsack.values);
  if (const auto column = first_of({"count", "quantity", "qty"})) {
    if (append_whole(column_numbers(table, *column, false), column_place(*column), file.knapsack.counts) != 1)
      refuse(column_place(*column), "counts must be whole numbers");
  }
  const Index name = first_of({"name", "item"}).value_or(std::ranges::count(used, 0) == 0 ? 0 : -1);
  for (Index row = 0; row < table.rows(); ++row)
    file.items.push_back(name < 0 ? std::to_string(row + 1) : std::string(table.cell(row, name)));
  for (Index column = 0; column < table.columns(); ++column) {
    if (column != name && std::ranges::count(used, column) == 0)
      reading.notice(fmt::format("column {} is not used", shown(table.names()[column])));
  }
  return file;
}

// Where each of the OR-Library's problems starts, or nothing if the numbers are not in that layout.
std::vector<Index> problem_starts(const std::vector<double>& numbers) {
  constexpr double most_numbers = 1e12;
  std::vector<Index> starts;
  Index at = 1;
  while (at + 3 <= std::ssize(numbers) && std::ssize(starts) < numbers[0]) {
    const double items = numbers[at];
    const double capacities = numbers[at + 1];
    if (items != std::floor(items) || capacities != std::floor(capacities) || capacities < 1 ||
        (items + 1) * capacities > most_numbers)
      return {};
    starts.push_back(at);
    at += 3 + static_cast<Index>(items + (items + 1) * capacities);
  }
  return at == std::ssize(numbers) && std::ssize(starts) == numbers[0] ? starts : std::vector<Index>();
}

KnapsackFile from_numbers(const std::vector<double>& numbers, bool starts_with_pair, const std::string& name,
                          const KnapsackFileOptions& options) {
  const auto count = static_cast<double>(numbers.size());
  const std::vector<Index> starts = problem_starts(numbers);
  const bool pairs = numbers[0] == std::floor(numbers[0]) &&
                     (count == 2 + 2 * numbers[0] || count == 2 + 3 * numbers[0]) &&
                     std::all_of(numbers.begin() + 2 + 2 * static_cast<Index>(numbers[0]), numbers.end(),
                                 [](double x) { return x == 0 || x == 1; });
  std::vector<double> values;
  std::vector<std::pair<std::vector<double>, double>> limits;
  if (pairs && (starts_with_pair || starts.empty())) {
    if (options.instance.value_or(1) != 1) refuse_option("instance", "{} holds one problem", name);
    limits.emplace_back(std::vector<double>(), numbers[1]);
    for (Index item = 1; item <= static_cast<Index>(numbers[0]); ++item) {
      values.push_back(numbers[2 * item]);
      limits[0].first.push_back(numbers[2 * item + 1]);
    }
  } else if (!starts.empty()) {
    const Index instance = options.instance.value_or(starts.size() == 1 ? 1 : 0);
    if (instance < 1 || instance > std::ssize(starts))
      refuse(name, "holds {0} problems; choose one with [[instance]], from 1 to {0}", starts.size());
    const double* first = &numbers[starts[instance - 1]];
    const auto items = static_cast<Index>(first[0]);
    const auto capacities = static_cast<Index>(first[1]);
    values.assign(first + 3, first + 3 + items);
    for (Index k = 1; k <= capacities; ++k)
      limits.emplace_back(std::vector(first + 3 + k * items, first + 3 + (k + 1) * items),
                          first[2 + (capacities + 1) * items + k]);
  } else {
    refuse(name,
           "its {} numbers are neither a count, a capacity and that many pairs of value and weight, nor in the "
           "OR-Library's layout. "
           "Is it cut short, or a table without its header?",
           numbers.size());
  }
  if (!options.capacities.empty() && options.capacities.size() != limits.size())
    refuse_option("capacities", "give it once for each of the file's {} capacities, or not at all", limits.size());
  KnapsackFile file;
  file.value_scale = append_whole(values, name, file.knapsack.values);
  for (std::size_t k = 0; k < limits.size(); ++k) {
    add_capacity(limits.size() == 1 ? "weight" : fmt::format("weight {}", k + 1), limits[k].first,
                 options.capacities.empty() ? limits[k].second : capacity_in(options.capacities[k]), name, file);
  }
  for (std::size_t item = 1; item <= values.size(); ++item) file.items.push_back(std::to_string(item));
  return file;
}

KnapsackFile read_either_layout(const std::string& path, const KnapsackFileOptions& options,
                                const ReadOptions& reading) {
  auto text = std::make_unique<TextFile>(path, reading.format);
  const auto count_names = [](const Row& row) {
    return std::ranges::count_if(row,
                                 [](const std::string& cell) { return is_among(folded(cell), "name value weight"); });
  };
  TextFormat format = reading.format;
  format.has_header = format.has_header.value_or(false);
  const TextLayout layout = layout_of(text->head(), text->name(), format,
                                      {.count_names = count_names, .least_columns = 2, .is_ragged = true});
  if (!layout.header.empty() || layout.sample.empty() || !std::ranges::all_of(layout.sample[0].cells, is_number))
    return read_items(std::move(text), options, reading);
  std::vector<double> numbers;
  for (TextRows rows(*text, layout); rows.next();) {
    for (const std::string_view field : rows.fields()) numbers.push_back(rows.amount(field, "number"));
  }
  return from_numbers(numbers, layout.sample[0].cells.size() == 2, text->name(), options);
}

// What `solve` returns, with the item's name in any refusal of one.
template <class Solve>
auto with_item_names(const KnapsackFile& file, const Solve& solve) {
  try {
    return solve();
  } catch (const Error& error) {
    if (error.place().empty()) throw;
    refuse(file.path, "{} at item {}", error.cause(), shown(file.items.at(error.place()[0].index)));
  }
}

}  // namespace

KnapsackFile read_knapsack(const std::string& path, const KnapsackFileOptions& options, const ReadOptions& reading) {
  KnapsackFile file = read_either_layout(path, options, reading);
  file.path = path;
  if (file.items.empty()) refuse(path, "has no items");
  if (options.unbounded && !file.knapsack.counts.empty())
    refuse_option("unbounded", "{} has a count for each item", path);
  if (options.unbounded) file.knapsack.counts.assign(file.items.size(), Knapsack::unbounded);
  return file;
}

KnapsackResult solve_knapsack(Context& ctx, const KnapsackFile& file, const KnapsackOptions& options) {
  return with_item_names(file, [&] { return incerta::solve_knapsack(ctx, file.knapsack, options); });
}

FractionalKnapsack solve_fractional(const KnapsackFile& file) {
  return with_item_names(file, [&] { return incerta::solve_fractional(file.knapsack); });
}

}  // namespace incerta::io
