#include <algorithm>
#include <numeric>

#include "host/core/arguments.hpp"
#include "host/core/host_copies.hpp"
#include "host/networks/density.hpp"
#include "incerta/random.hpp"
#include "kernels/core/random_streams.hpp"
#include "kernels/networks/predictive.hpp"

namespace incerta::inline networks {
namespace {

// A column of two values is scaled by half their distance, since a rare category's deviation would make it an outlier.
ColumnScale scale_of(const std::vector<double>& values, bool standardize, bool is_input) {
  const double least = std::ranges::min(values);
  const double greatest = std::ranges::max(values);
  if (!standardize) return {.centre = 0, .scale = 1, .least = least, .greatest = greatest};
  if (least == greatest)
    return {.centre = least, .scale = least == 0 ? 1 : std::fabs(least), .least = least, .greatest = greatest};
  const auto count = static_cast<double>(values.size());
  const double range = greatest - least;
  double centre = 0;
  for (const double value : values) centre += value - least;
  centre = least + centre / count;
  double squares = 0;
  for (const double value : values) squares += std::pow((value - centre) / range, 2);
  const bool two_valued =
      std::ranges::all_of(values, [&](double value) { return value == least || value == greatest; });
  return {.centre = centre,
          .scale = range * (two_valued && is_input ? 0.5 : std::sqrt(squares / count)),
          .least = least,
          .greatest = greatest};
}

}  // namespace

ScaledTable scale_table(Context& ctx, const Input<2>& inputs, const Input<1>& targets, const NetworkSpec& spec) {
  constexpr double most_classes = 10'000;
  const Index points = inputs.shape[0];
  const Index width = inputs.shape[1];
  require_between("the number of points", points, 2, Index{1} << 31);
  require_input(ctx, "inputs", inputs, inputs.shape);
  require_numbers(ctx, "targets", targets, points);
  const bool labels = spec.likelihood == Likelihood::classes;
  const double classes = spec.classes > 0 ? static_cast<double>(spec.classes) : most_classes;
  const double greatest = spec.standardize ? greatest_table_value : 1e15;
  const std::string size_limit =
      spec.standardize ? " is NaN or beyond 1e100 in size" : " is NaN or, unscaled, beyond 1e15 in size";
  const OnHost host_inputs = OnHost::reals(ctx, inputs);
  const OnHost host_targets = OnHost::numbers(ctx, targets);

  const Index pitch = TrainingRows{nullptr, points}.pitch();
  const std::vector<Index> order = random_permutation(points, {0, 0});
  ScaledTable table{.inputs = {}, .target = {}, .points = points, .rows = std::vector<float>((width + 1) * pitch)};
  std::vector<double> values(points);
  const auto add_row = [&](Index row, const ColumnScale& column) {
    for (Index i = 0; i < pitch; ++i) {
      table.rows[row * pitch + i] = static_cast<float>((values[order[i % points]] - column.centre) / column.scale);
    }
    return column;
  };

  for (Index input = 0; input < width; ++input) {
    for (Index point = 0; point < points; ++point) {
      values[point] = load_real(host_inputs.matrix(), point, input);
      if (std::fabs(values[point]) <= greatest) continue;
      throw Error(ErrorCode::invalid_data, "a value" + size_limit, {{"point", point}, {"column", input}});
    }
    table.inputs.push_back(add_row(input, scale_of(values, spec.standardize, true)));
  }
  for (Index point = 0; point < points; ++point) {
    const double value = load_number(host_targets.vector(), point);
    values[point] = value;
    if (labels ? value >= 0 && value < classes && value == std::floor(value) : std::fabs(value) <= greatest) continue;
    throw Error(ErrorCode::invalid_data,
                labels ? "a label is not one of the classes, which count from 0," : "a target" + size_limit,
                {{"point", point}});
  }
  table.target = add_row(width, scale_of(values, spec.standardize && !labels, false));
  if (!spec.hidden.empty() || spec.prior_sd || spec.prior != Prior::gaussian || !spec.standardize) return table;

  const auto fill = [&](Index point, double* row) {
    for (Index j = 0; j < width; ++j)
      row[j] = (load_real(host_inputs.matrix(), point, j) - table.inputs[j].centre) / table.inputs[j].scale;
  };
  for (double& value : values) value = (value - table.target.centre) / table.target.scale;
  table.stretch = stretch_for_linear_prior(fill, values, width, labels);
  std::vector<double> row(width);
  for (Index i = 0; i < pitch && !table.stretch.gains.empty(); ++i) {
    fill(order[i % points], row.data());
    table.stretch.axes.stretch(table.stretch.gains, row.data());
    for (Index j = 0; j < width; ++j) table.rows[j * pitch + i] = static_cast<float>(row[j]);
  }
  return table;
}

}  // namespace incerta::inline networks
