#pragma once

// The likelihoods on a sheet of points. Each leaves a point's log likelihood, without constants, in `log_likelihood`,
// and replaces the net's outputs with its gradient in them.

#include "kernels/networks/density.hpp"

namespace incerta::inline networks {

template <class PointTile>
struct NetHead {
  static constexpr Index pitch = PointTile::pitch;

  const PointTile& sheet;
  float* outputs;
  /// 1 for a point, and 0 for a column that only fills the sheet.
  const float* present;
  const float* targets;
  float* log_likelihood;
  /// One row, and then one for each Gaussian or noisy class.
  float* spare;

  INCERTA_HOST_DEVICE void gaussian(float noise_floor, bool balanced) const {
    float* log_variance = outputs + pitch;
    if (!balanced) return gaussian_terms(outputs, log_variance, noise_floor, present, log_likelihood);
    float* weights = spare + pitch;
    sheet.each_point([&](int p) { weights[p] = log_variance[p] / 2; });
    sheet.exp(weights);
    const float to_mean_of_one = sheet.sum_of(present, present) / sheet.sum_of(weights, present);
    sheet.each_point([&](int p) { weights[p] *= to_mean_of_one * present[p]; });
    gaussian_terms(outputs, log_variance, noise_floor, weights, log_likelihood);
  }

  INCERTA_HOST_DEVICE void mixture(int components, float noise_floor) const {
    float* means = outputs + components * pitch;
    float* log_variances = means + components * pitch;
    float* shares = spare + pitch;
    for (Index row = 0; row < components * pitch; row += pitch) {
      gaussian_terms(means + row, log_variances + row, noise_floor, present, shares + row);
      sheet.each_point([&](int p) { shares[row + p] += outputs[row + p]; });
    }
    sheet.softmax(shares, components, present, log_likelihood);
    sheet.softmax(outputs, components, present, spare);
    sheet.each_point([&](int p) { log_likelihood[p] -= spare[p]; });
    for (Index row = 0; row < components * pitch; row += pitch) {
      sheet.each_point([&](int p) { outputs[row + p] = shares[row + p] - outputs[row + p]; });
      weigh(means + row, shares + row);
      weigh(log_variances + row, shares + row);
    }
  }

  INCERTA_HOST_DEVICE void classes(int count) const {
    sheet.each_point([&](int p) { log_likelihood[p] = outputs[static_cast<int>(targets[p]) * pitch + p]; });
    sheet.softmax(outputs, count, present, spare);
    sheet.each_point([&](int p) { log_likelihood[p] -= spare[p]; });
    for (int k = 0; k < count; ++k) {
      float* row = outputs + k * pitch;
      sheet.each_point(
          [&](int p) { row[p] = (targets[p] == static_cast<float>(k) ? 1.0F : 0.0F) * present[p] - row[p]; });
    }
  }

  /// `chances` is [true class, label]. Adds the gradient in them to `slopes`, unless that is null.
  INCERTA_HOST_DEVICE void noisy_classes(int count, const float* chances, float* slopes) const {
    const auto chance = [&](int truth, int p) { return chances[truth * count + static_cast<int>(targets[p])]; };
    float* likelihood = log_likelihood;
    float* pulls = spare + pitch;
    sheet.softmax(outputs, count, present, spare);
    sheet.each_point([&](int p) { likelihood[p] = 1e-30F; });
    for (int k = 0; k < count; ++k)
      sheet.each_point([&](int p) { likelihood[p] += outputs[k * pitch + p] * chance(k, p); });
    for (int k = 0; k < count; ++k) {
      sheet.each_point(
          [&](int p) { pulls[k * pitch + p] = (targets[p] == static_cast<float>(k) ? 1.0F : 0.0F) / likelihood[p]; });
    }
    if (slopes != nullptr) {
      sheet.products(outputs, count, pulls, count,
                     [=](int truth, int label, float sum) { slopes[truth * count + label] += sum; });
    }
    for (int k = 0; k < count; ++k) {
      sheet.each_point([&](int p) { outputs[k * pitch + p] *= chance(k, p) / likelihood[p] - 1; });
    }
    sheet.log(likelihood);
  }

 private:
  INCERTA_HOST_DEVICE void weigh(float* row, const float* weights) const {
    sheet.each_point([=](int p) { row[p] *= weights[p]; });
  }

  INCERTA_HOST_DEVICE void gaussian_terms(float* mean, float* log_variance, float noise_floor, const float* counts,
                                          float* log_density) const {
    float* precision = spare;
    const float* y = targets;
    sheet.each_point([=](int p) { precision[p] = -log_variance[p]; });
    sheet.exp(precision);
    sheet.each_point([=](int p) {
      const float error = y[p] - mean[p];
      const float surprise = (error * error + noise_floor) * precision[p];
      log_density[p] = -0.5F * (log_variance[p] + surprise);
      mean[p] = error * precision[p] * counts[p];
      log_variance[p] = 0.5F * (surprise - 1) * counts[p];
    });
  }
};

}  // namespace incerta::inline networks
