#pragma once

#include "incerta/array.hpp"
#include "incerta/fit.hpp"
#include "kernels/bayes/training.hpp"

namespace incerta {

/// A table as a net sees it, on the host.
struct ScaledTable {
  std::vector<ColumnScale> inputs;
  ColumnScale target;
  Index points = 0;
  /// As in `TrainingRows`. The points are shuffled, so that any run of them is a fair sample.
  std::vector<float> rows;
};

/// Refuses values that are not finite, and labels that are not classes.
ScaledTable scale_table(Context& ctx, const Input<2>& inputs, const Input<1>& targets, const NetworkSpec& spec);

struct NetworkDensity::Parts {
  /// Without draws.
  NetworkPosterior blank;
  NetPlan plan;
  TrainingRows data;
  Array<float> rows;
  Array<float> prior_scales;
  Array<float> start_scales;
};

/// Fills `positions` [nets, draws, dimensions] by one of the methods that train, and returns `FitResult::late_gain`:
/// NaN if `progress` stopped it.
double train_nets(Context& ctx, const NetworkDensity& density, const TrainingRules& rules,
                  const View<float, 3>& positions, const std::function<bool(double)>& progress);

}  // namespace incerta
