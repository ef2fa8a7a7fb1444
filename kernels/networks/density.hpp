#pragma once

// A net's log posterior and its gradient, for many positions at once.

#include "incerta/fit.hpp"
#include "kernels/core/backend.hpp"
#include "kernels/core/team.hpp"

namespace incerta::inline networks {

inline constexpr int most_layers = 9;

/// A factor exp(spread * h) on some weights, where h is a coordinate of the position.
struct LearntScale {
  int first;
  int count;
  /// h is standard normal; or with a spread of 0, exp(h) is half-Cauchy.
  float spread;
};

/// All that kernels need to know of a net, its likelihood and its prior.
struct NetPlan {
  int layers;
  int widths[most_layers + 1];
  int weights;
  Activation activation;
  Likelihood likelihood;
  /// Added to each squared error, so that repeated targets cannot draw the variance down to 0.
  float noise_floor;

  /// [weights] on the device: the fixed part of each one's prior scale.
  const float* prior_scales;
  /// [weights] on the device: the spread of each one's coordinate at a random start.
  const float* start_scales;
  int block_scale_count;
  LearntScale block_scales[most_layers + 1];
  /// The number of inputs if each has a scale of its own, and otherwise 0.
  int input_scale_count;
  float input_spread;

  /// The number of classes if labels are noisy, and otherwise 0; and the Dirichlet prior's counts.
  int noisy_classes;
  float right_label_count;
  float wrong_label_count;

  [[nodiscard]] INCERTA_HOST_DEVICE int outputs() const { return widths[layers]; }
  /// The weights, then the chance of each label given each class.
  [[nodiscard]] INCERTA_HOST_DEVICE int parameters() const { return weights + noisy_classes * noisy_classes; }
  [[nodiscard]] INCERTA_HOST_DEVICE int dimensions() const {
    return parameters() + block_scale_count + input_scale_count;
  }
  /// Each layer with a row of ones, the targets, and the likelihood's workspace.
  [[nodiscard]] int sheet_rows() const {
    int rows = 3 + (likelihood == Likelihood::classes ? noisy_classes : larger(1, outputs() / 3));
    for (int layer = 0; layer <= layers; ++layer) rows += widths[layer] + 1;
    return rows;
  }
};

/// Scaled inputs and targets as rows, the targets last. Each runs on into a sheet's worth of its own beginning, so that
/// a run of points can start anywhere.
struct TrainingRows {
  const float* values;
  Index points;

  [[nodiscard]] INCERTA_HOST_DEVICE Index pitch() const { return points + most_tile_points; }
};

/// The part of the data that a position is judged on: likelihood_weight * log likelihood + prior_weight * log prior.
struct Minibatch {
  Index first;
  Index count;
  float likelihood_weight;
  float prior_weight;
  /// Weighs each point's gradient by the standard deviation of its noise. Otherwise training can excuse a poor mean
  /// with a wide noise, and then never mend it.
  bool balanced;
};

struct DensityJob {
  NetPlan plan;
  TrainingRows data;
  /// Without a gradient, only the density is computed.
  DensityBatch<float> batch;
  /// [rows] on the device, none longer than `longest`; or null for all the data.
  const Minibatch* minibatches;
  Index longest;

  [[nodiscard]] INCERTA_HOST_DEVICE Minibatch minibatch(Index row) const {
    return minibatches != nullptr ? minibatches[row] : Minibatch{0, data.points, 1, 1, false};
  }
};

void net_density(Cpu cpu, const DensityJob& job);
void net_density(Cuda cuda, const DensityJob& job);

/// Writes the `parameters` [rows, plan.parameters()] that `positions` [rows, plan.dimensions()] stand for.
void net_parameters(Cpu cpu, const NetPlan& plan, const View<const float, 2>& positions, float* parameters);
void net_parameters(Cuda cuda, const NetPlan& plan, const View<const float, 2>& positions, float* parameters);

}  // namespace incerta::inline networks
