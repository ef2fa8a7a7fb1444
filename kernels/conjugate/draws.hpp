#pragma once

// Draws and predictions of the closed forms. Each functor computes one row.

#include <cmath>

#include "incerta/conjugate.hpp"
#include "incerta/random.hpp"
#include "kernels/core/element.hpp"
#include "kernels/core/fault.hpp"
#include "kernels/core/indexing.hpp"
#include "kernels/core/random_streams.hpp"

namespace incerta::inline conjugate {

/// The logarithm of a gamma variable of scale 1, by Marsaglia and Tsang's method. A small shape would underflow the
/// variable itself.
INCERTA_HOST_DEVICE inline double draw_log_gamma(double shape, RandomStream& random) {
  const double boost = shape < 1 ? std::log(random.uniform()) / shape : 0;
  const double base = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
  for (;;) {
    const double z = random.normal();
    const double step = z / std::sqrt(9 * base);
    if (step <= -1) continue;
    const double log_cube = 3 * std::log1p(step);
    if (std::log(random.uniform()) < z * z / 2 + base * (log_cube - std::expm1(log_cube)))
      return std::log(base) + log_cube + boost;
  }
}

INCERTA_HOST_DEVICE inline RandomStream stream_of_row(std::uint64_t seed, Index row) {
  return {seed, static_cast<std::uint32_t>(row), static_cast<std::uint32_t>(row >> 32), conjugate_draw_stream};
}

/// Per draw: independent gamma variables over their sum.
struct DrawDirichlet {
  const double* concentrations;
  std::uint64_t seed;
  /// Workspace: [draws, outcomes].
  View<double, 2> gammas;
  /// [draws, outcomes], or only the first few outcomes.
  Output<2> chances;

  INCERTA_HOST_DEVICE void operator()(Index row) const {
    RandomStream random = stream_of_row(seed, row);
    double top = -infinity;
    double total = 0;
    for (Index k = 0; k < gammas.shape[1]; ++k) {
      const double log_gamma = draw_log_gamma(concentrations[k], random);
      gammas(row, k) = log_gamma;
      top = larger(top, log_gamma);
    }
    for (Index k = 0; k < gammas.shape[1]; ++k) {
      gammas(row, k) = std::exp(gammas(row, k) - top);
      total += gammas(row, k);
    }
    for (Index k = 0; k < chances.shape[1]; ++k) store_real(chances, gammas(row, k) / total, row, k);
  }
};

/// A `LinearRegression` on the device. The weights' covariance is the noise variance times factor * factor^T.
struct NormalInverseGamma {
  const double* mean;
  /// Upper triangular.
  View<const double, 2> factor;
  double shape;
  double scale;
};

struct DrawRegression {
  NormalInverseGamma posterior;
  std::uint64_t seed;
  /// Workspace: [draws, inputs].
  View<double, 2> normals;
  Output<2> weights;
  Output<1> noise_variances;

  INCERTA_HOST_DEVICE void operator()(Index row) const {
    RandomStream random = stream_of_row(seed, row);
    const double variance = posterior.scale * std::exp(-draw_log_gamma(posterior.shape, random));
    store_real(noise_variances, variance, row);
    for (Index j = normals.shape[1] - 1; j >= 0; --j) {
      normals(row, j) = random.normal();
      double offset = 0;
      for (Index i = j; i < normals.shape[1]; ++i) offset += posterior.factor(j, i) * normals(row, i);
      store_real(weights, posterior.mean[j] + std::sqrt(variance) * offset, row, j);
    }
  }
};

/// Per point: the posterior predictive distribution, which is Student's t.
struct PredictRegression {
  NormalInverseGamma posterior;
  /// log(gamma(shape + 1/2) / gamma(shape) / sqrt(pi))
  double log_normaliser;
  Input<2> inputs;
  Input<1> targets;
  LinearPredictions outputs;
  FaultSink faults;

  INCERTA_HOST_DEVICE void operator()(Index point) const {
    double mean = 0;
    double leverage = 0;
    for (Index j = 0; j < inputs.shape[1]; ++j) {
      const double x = load_real(inputs, point, j);
      if (!(std::fabs(x) <= greatest_table_value)) faults.report(Fault::bad_table_value, point, j);
      mean += x * posterior.mean[j];
      double projection = 0;
      for (Index i = 0; i <= j; ++i) projection += load_real(inputs, point, i) * posterior.factor(i, j);
      leverage += projection * projection;
    }
    const double noise = posterior.shape > 1 ? posterior.scale / (posterior.shape - 1) : infinity;
    store_real(outputs.mean, mean, point);
    store_real(outputs.aleatoric, noise, point);
    store_real(outputs.epistemic, leverage > 0 ? noise * leverage : 0, point);
    if (!targets.given()) return;
    const double error = load_number(targets, point) - mean;
    if (!(std::fabs(load_number(targets, point)) <= greatest_table_value)) faults.report(Fault::bad_target, point);
    const double width = 2 * posterior.scale * (1 + leverage);
    store_real(outputs.log_predictive,
               log_normaliser - std::log(width) / 2 - (posterior.shape + 0.5) * std::log1p(error * error / width),
               point);
  }
};

}  // namespace incerta::inline conjugate
