#pragma once

#include "host/core/principal_axes.hpp"
#include "incerta/array.hpp"
#include "incerta/fit.hpp"
#include "kernels/networks/training.hpp"

namespace incerta::inline networks {

/// A symmetric map, which takes scaled inputs to those that the net sees, and its weights to those for scaled inputs.
struct InputStretch {
  PrincipalAxes axes;
  /// A factor along each axis, or empty for the identity.
  std::vector<double> gains;
};

using ScaledRow = std::function<void(Index point, double* inputs)>;
/// Widens a linear model's prior where it would overrule the data. `targets` are scaled, or are labels.
InputStretch stretch_for_linear_prior(const ScaledRow& fill, const std::vector<double>& targets, Index width,
                                      bool are_labels);

/// A table as a net sees it, on the host.
struct ScaledTable {
  std::vector<ColumnScale> inputs;
  ColumnScale target;
  Index points = 0;
  /// Laid out as `TrainingRows`. The points are shuffled, so that any run of them is a fair sample.
  std::vector<float> rows;
  InputStretch stretch{};
};

/// Refuses values that are not finite, and labels that are not classes.
ScaledTable scale_table(Context& ctx, const Input<2>& inputs, const Input<1>& targets, const NetworkSpec& spec);

}  // namespace incerta::inline networks

namespace incerta {

struct NetworkDensity::Parts {
  /// A posterior with every field but its draws.
  NetworkPosterior empty_posterior;
  InputStretch stretch;
  NetPlan plan;
  TrainingRows data;
  Array<float> rows;
  Array<float> prior_scales;
  Array<float> start_scales;
};

}  // namespace incerta

namespace incerta::inline networks {

struct TrainingResult {
  /// `FitResult::late_gain`, or NaN if training was stopped.
  double late_gain;
  Stop stopped_by;
};

/// Fills `positions` [nets, draws, dimensions] by one of the methods that train.
TrainingResult train_nets(Context& ctx, const NetworkDensity& density, const TrainingConfig& config,
                          const View<float, 3>& positions, const Progress<>& progress);

}  // namespace incerta::inline networks
