#pragma once

// Posteriors in closed form. Each type is both prior and posterior: `updated` gives a new one, ready for more evidence.
// A log marginal likelihood is that of the evidence in the order given, so it adds up over successive updates.
// The distributions live on the host. Calls that take a context block, and a draw depends only on the seed and its row.

#include <cstdint>
#include <vector>

#include "incerta/attributes.hpp"
#include "incerta/context.hpp"
#include "incerta/view.hpp"

namespace incerta {

/// A Dirichlet distribution over the probabilities of some outcomes.
class INCERTA_API Dirichlet {
 public:
  /// A positive pseudo-count for each of two or more outcomes.
  explicit Dirichlet(std::vector<double> concentrations);

  [[nodiscard]] const std::vector<double>& concentrations() const { return concentrations_; }
  /// The mean, which is also the probability of each outcome in the next trial.
  [[nodiscard]] std::vector<double> mean() const;
  [[nodiscard]] Dirichlet updated(const std::vector<double>& counts) const;
  /// The log probability of one sequence of trials with these counts.
  [[nodiscard]] double log_marginal_likelihood(const std::vector<double>& counts) const;
  /// The log probability of the counts in any order: the Dirichlet-multinomial distribution.
  [[nodiscard]] double log_predictive(const std::vector<double>& counts) const;
  /// Fills `chances` [draws, outcomes].
  void draw(Context& ctx, const Output<2>& chances, std::uint64_t seed = 0) const;

 private:
  std::vector<double> concentrations_;
};

/// A beta distribution over a probability of success: a Dirichlet over two outcomes.
class INCERTA_API Beta {
 public:
  explicit Beta(double alpha = 1, double beta = 1) : both_({alpha, beta}) {}

  [[nodiscard]] double alpha() const { return both_.concentrations()[0]; }
  [[nodiscard]] double beta() const { return both_.concentrations()[1]; }
  [[nodiscard]] double mean() const { return both_.mean()[0]; }
  [[nodiscard]] double variance() const { return both_.mean()[0] * both_.mean()[1] / (alpha() + beta() + 1); }
  [[nodiscard]] Beta updated(double successes, double failures) const;
  [[nodiscard]] double log_marginal_likelihood(double successes, double failures) const {
    return both_.log_marginal_likelihood({successes, failures});
  }
  /// The log probability of the counts in any order: the beta-binomial distribution.
  [[nodiscard]] double log_predictive(double successes, double failures) const {
    return both_.log_predictive({successes, failures});
  }
  /// Fills `chances` [draws].
  void draw(Context& ctx, const Output<1>& chances, std::uint64_t seed = 0) const;

 private:
  Dirichlet both_;
};

/// The normal-inverse-gamma prior:
///   noise variance ~ inverse gamma(shape, scale),  weights ~ Normal(mean, noise variance / precision).
struct LinearPrior {
  /// [inputs]
  std::vector<double> mean;
  /// One number for all weights, one for each, or a matrix [inputs, inputs]. It is the penalty of ridge regression.
  /// No default is vague in every unit: keep it well under (noise / weight)^2 to let the data speak.
  std::vector<double> precision;
  double shape = 1e-3;
  double scale = 1e-100;
};

/// What `LinearRegression::predict` writes. Each member is [points], and may be left out.
struct LinearPredictions {
  Output<1> mean{};
  /// Variances: the expected noise, and that of the line. They are infinite until `shape` is above 1.
  Output<1> aleatoric{};
  Output<1> epistemic{};
  /// The log density of the targets, under Student's t with 2 * shape degrees of freedom.
  Output<1> log_predictive{};
};

/// Bayesian linear regression: target = inputs . weights + Gaussian noise of unknown size.
/// Add a column of ones for an intercept.
class INCERTA_API LinearRegression {
 public:
  explicit LinearRegression(const LinearPrior& prior);

  /// The posterior after `inputs` [points, inputs] and `targets` [points].
  /// It factors on the host, without forming X^T X.
  [[nodiscard]] LinearRegression updated(Context& ctx, const Input<2>& inputs, const Input<1>& targets) const;
  /// The log density of all the targets since the prior, given their inputs.
  [[nodiscard]] double log_marginal_likelihood() const { return log_marginal_likelihood_; }

  /// The weights' mean, which is also their most probable value.
  [[nodiscard]] const std::vector<double>& mean() const { return mean_; }
  /// The distribution in the terms of a prior, with the precision as a matrix.
  [[nodiscard]] LinearPrior parameters() const;

  /// `targets` is needed only for `log_predictive`.
  void predict(Context& ctx, const Input<2>& inputs, const LinearPredictions& outputs,
               const Input<1>& targets = {}) const;
  /// Fills `weights` [draws, inputs], and `noise_variances` [draws] unless it is left out.
  void draw(Context& ctx, const Output<2>& weights, const Output<1>& noise_variances = {},
            std::uint64_t seed = 0) const;

 private:
  std::vector<double> mean_;
  /// Upper triangular and row-major, with precision = root^T root.
  std::vector<double> root_;
  double shape_;
  double scale_;
  double log_marginal_likelihood_ = 0;
};

}  // namespace incerta
