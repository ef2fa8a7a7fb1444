#pragma once

// Which predictors belong in a linear regression: Bayesian model averaging over all their subsets.

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "incerta/attributes.hpp"
#include "incerta/context.hpp"
#include "incerta/progress.hpp"
#include "incerta/view.hpp"

namespace incerta {

struct SubsetOptions {
  /// The g of Zellner's g-prior on the slopes. By default it is the number of points.
  std::optional<double> g{};
  /// Each predictor's prior inclusion probability. A half makes all subsets equally likely.
  double prior_inclusion = 0.5;
  /// How many of the best subsets to list.
  Index listed = 10;
  /// With more predictors than this (at most 30), subsets are sampled.
  Index most_enumerated = 25;
  /// For sampling: chains (16, or 256 on a GPU), and each one's scans over the predictors, a fifth of them warm-up.
  std::optional<Index> chains{};
  std::optional<Index> scans{};
  std::uint64_t seed = 0;
  /// Reports while sampling. A call that it stops has not converged.
  Progress<> progress{};
};

struct Subset {
  /// Column numbers, rising.
  std::vector<Index> predictors;
  /// The posterior probability, or NaN if sampling met the likely subsets too seldom to tell.
  double probability = 0;
  /// The log Bayes factor against the model without predictors.
  double log_bayes_factor = 0;
  double r_squared = 0;
  /// Posterior means within this subset, in the columns' own units.
  double intercept = 0;
  std::vector<double> slopes;
};

struct SubsetPosterior {
  /// Each predictor's inclusion probability, and its Monte Carlo error, which is 0 unless subsets were sampled.
  std::vector<double> inclusion;
  std::vector<double> inclusion_error;
  /// The most probable subsets, best first.
  std::vector<Subset> best;
  bool sampled = false;
  /// Whether every error is at most 0.02.
  bool converged = true;
  Stop stopped_by = Stop::finished;
};

/// With a flat prior on the intercept, Jeffreys's on the noise and Zellner's on the slopes, k of `inputs`
/// [points, predictors] have the Bayes factor (1 + g)^((points - 1 - k) / 2) / (1 + g (1 - R^2))^((points - 1) / 2).
/// Takes up to 1,000 predictors. One that is constant, or a combination of others, is refused: the error's place is its
/// "column", and then each "other column". The table is factored on the host. Blocks. One seed gives the same bits,
/// whatever the thread count.
INCERTA_API SubsetPosterior average_subsets(Context& ctx, const Input<2>& inputs, const Input<1>& targets,
                                            const SubsetOptions& options = {});

}  // namespace incerta
