#include "host/cli/models/slices.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace incerta::cli {
namespace {

std::vector<double> column_values(const View<const double, 2>& inputs, Index input) {
  std::vector<double> values(inputs.shape[0]);
  for (Index row = 0; row < inputs.shape[0]; ++row) values[row] = inputs(row, input);
  return values;
}

// Each number's median, and each category's commonest level.
std::vector<double> typical_row(const io::StoredModel& model, const View<const double, 2>& inputs) {
  std::vector<double> row;
  for (const io::Variable& predictor : model.predictors) {
    const Index first = std::ssize(row);
    row.resize(first + predictor.inputs());
    if (predictor.levels.empty()) {
      std::vector<double> values = column_values(inputs, first);
      std::sort(values.begin(), values.end());
      row[first] = values[values.size() / 2];
      continue;
    }
    std::vector<Index> counts;
    for (Index input = first; input < std::ssize(row); ++input)
      counts.push_back(std::ranges::count(column_values(inputs, input), 1));
    row[first + (std::max_element(counts.begin(), counts.end()) - counts.begin())] = 1;
  }
  return row;
}

std::vector<double> evenly_spaced(double least, double greatest, Index count) {
  std::vector<double> values(count);
  for (Index i = 0; i < count; ++i)
    values[i] = std::lerp(least, greatest, static_cast<double>(i) / static_cast<double>(count - 1));
  return values;
}

std::optional<Index> numeric_input(const io::StoredModel& model, const std::string& name) {
  Index input = 0;
  for (const io::Variable& predictor : model.predictors) {
    if (predictor.name == name && predictor.levels.empty()) return input;
    input += predictor.inputs();
  }
  return std::nullopt;
}

struct Slicer {
  const Models& models;
  std::vector<std::vector<double>> typical;

  void add(const std::string& name, const std::vector<double>& values, Cases& cases) const {
    cases.inputs.resize(models.size());
    for (std::size_t i = 0; i < models.size(); ++i) {
      std::vector<double> row = typical[i];
      const std::optional<Index> input = numeric_input(models[i], name);
      for (const double value : values) {
        if (input) row[*input] = value;
        cases.inputs[i].insert(cases.inputs[i].end(), row.begin(), row.end());
      }
    }
    cases.rows.resize(cases.rows.size() + values.size());
    cases.novel.resize(cases.rows.size());
  }
};

struct NumericInput {
  std::string name;
  std::size_t model;
  Index input;
  ColumnScale range;
  double effect = 0;
};

// Those that vary, and that no model takes as categories.
std::vector<NumericInput> numeric_inputs(const Models& models) {
  std::map<std::string, bool> unsuited;
  for (const io::StoredModel& model : models) {
    for (const io::Variable& predictor : model.predictors) unsuited[predictor.name] |= !predictor.levels.empty();
  }
  std::vector<NumericInput> found;
  for (std::size_t i = 0; i < models.size(); ++i) {
    Index input = 0;
    for (const io::Variable& predictor : models[i].predictors) {
      const ColumnScale& range = models[i].posterior.inputs[input];
      if (range.least < range.greatest && !std::exchange(unsuited[predictor.name], true))
        found.push_back({predictor.name, i, input, range});
      input += predictor.inputs();
    }
  }
  return found;
}

}  // namespace

Shares influences_on(Run& run, const Models& models, const ModelSet& set, const Cases& table) {
  std::map<std::string, double> sums;
  for (std::size_t i = 0; i < models.size(); ++i) {
    const std::vector<double> own = influence_of(run, models[i], table.inputs_of(i));
    for (std::size_t j = 0; j < own.size(); ++j) sums[models[i].predictors[j].name] += set.weights[i] * own[j];
  }
  return as_shares({sums.begin(), sums.end()});
}

std::vector<Slice> make_slices(Run& run, const Models& models, const ModelSet& set, const Cases& table,
                               const Cases& asked, const Shares& influences) {
  constexpr std::size_t most_slices = 4;
  const Cases some = table.thinned(1000);
  Slicer slicer{models, {}};
  for (std::size_t i = 0; i < models.size(); ++i) slicer.typical.push_back(typical_row(models[i], some.inputs_of(i)));
  std::vector<NumericInput> inputs = numeric_inputs(models);
  const std::map<std::string, double> shares(influences.begin(), influences.end());
  for (NumericInput& input : inputs) input.effect = shares.at(input.name);
  std::stable_sort(inputs.begin(), inputs.end(), [](const auto& a, const auto& b) { return a.effect > b.effect; });
  inputs.resize(std::min(inputs.size(), most_slices));
  while (inputs.size() > 1 && inputs.back().effect < 0.01) inputs.pop_back();

  std::vector<Slice> slices;
  for (const NumericInput& input : inputs) {
    const double span = input.range.greatest - input.range.least;
    // An amount that was never negative probably cannot be.
    const double start = std::max(input.range.least - span / 4, input.range.least >= 0 ? 0 : -HUGE_VAL);
    const auto [low, high] = std::ranges::minmax(column_values(asked.inputs_of(input.model), input.input));
    const std::vector<double> x =
        evenly_spaced(std::clamp(low, input.range.least - 2 * span, start),
                      std::clamp(high, input.range.greatest + span / 4, input.range.greatest + 2 * span), 151);
    Cases cases;
    slicer.add(input.name, x, cases);
    Slice& slice = slices.emplace_back(Slice{input.name, input.model, input.input, x, answer(run, models, set, cases)});
    slice.alone = std::ranges::all_of(models, [&](const io::StoredModel& model) {
      return model.predictors.size() == 1 && model.predictors[0].name == input.name;
    });
    if (slice.alone)
      slice.data_x = column_values(some.inputs_of(input.model), input.input), slice.data_y = some.targets;
  }
  return slices;
}

}  // namespace incerta::cli
