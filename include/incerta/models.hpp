#pragma once

// Weights over a set of models, and the split of their mixture's uncertainty into noise, ignorance and model doubt.
// Every call here blocks. The same input and seed give the same bits on one back end, whatever the thread count.

#include <cstdint>
#include <string>
#include <vector>

#include "incerta/array.hpp"
#include "incerta/attributes.hpp"
#include "incerta/fit.hpp"
#include "incerta/uncertainty.hpp"

namespace incerta {

/// What `leave_one_out` writes. Any member may be left out.
struct LooOutputs {
  /// [points]: the log density of each observation, given all the others.
  Output<1> log_predictive{};
  /// [points]: how heavy the tail of its importance ratios is. Infinity where there are too few distinct draws to tell,
  /// or NaN if the ratios are then all within a tenth of each other, so that it does not matter.
  Output<1> pareto_k{};
  /// [draws, points]: weights that turn the draws into those of a fit without that point. Each point's sum to 1.
  Output<2> weights{};
  /// [points]: the log density with no point left out, which is the score of points that the fit never saw.
  Output<1> log_fitted{};
  /// [points]: the split R-hat of its log likelihood over `LooOptions::chains`. NaN if that never varies.
  Output<1> r_hat{};
};

struct LooOptions {
  /// The draws' effective number over their count, from 0 to 1. Autocorrelated draws need a longer tail.
  double relative_efficiency = 1;
  /// Chains of equal length: one after another, or if `interleaved` a draw from each in turn.
  Index chains = 1;
  bool interleaved = false;
};

/// The totals of `leave_one_out`. They are sums, so that parts of a data set merge.
struct INCERTA_API LooResult {
  Index points = 0;
  /// The sum of the log predictive densities, and that of their squared deviations from their mean.
  double elpd = 0;
  double squares = 0;
  /// How much better the fit scores on its own data, which is about its number of parameters if the model is right.
  double effective_parameters = 0;
  /// min(0.7, 1 - 1 / log10(draws)), and the points whose k is above it. Their estimates are too optimistic.
  double k_limit = 0;
  Index unreliable = 0;

  void merge(const LooResult& other);
  /// The standard error of `elpd`.
  [[nodiscard]] double standard_error() const;
};

/// Leave-one-out cross-validation from one fit's finite `log_likelihood` [draws, points], by Pareto-smoothed importance
/// sampling (Vehtari, Simpson, Gelman, Yao and Gabry 2024).
INCERTA_API LooResult leave_one_out(Context& ctx, const Input<2>& log_likelihood, const LooOutputs& outputs = {},
                                    const LooOptions& options = {});

enum class Weighting {
  /// The mixture that predicts unseen points best. It does not assume that any model is true.
  stacking,
  /// Weights in proportion to exp(elpd).
  pseudo_bma,
  /// The mean of the `pseudo_bma` weights over Bayesian-bootstrap replicates of the points, which allows for the error
  /// of elpd.
  bootstrap,
  /// Bayesian model averaging: in proportion to the prior probability times the marginal likelihood.
  bma,
  equal,
  given,
};

struct ModelSet {
  std::vector<std::string> names;
  /// One for each name, on any scale. Those that the library gives sum to 1.
  std::vector<double> weights;
  Weighting weighting = Weighting::given;
};

struct WeighOptions {
  /// Any weighting but `bma` and `given`.
  Weighting weighting = Weighting::stacking;
  Index replicates = 1000;
  std::uint64_t seed = 0;
};

/// Weighs up to 1,000 models by their finite `log_predictive` [models, points] at left-out or held-out points.
/// Stacking's mean log score is within 1e-9 of the best, and models that it cannot tell apart share their weight.
INCERTA_API ModelSet weigh_models(Context& ctx, std::vector<std::string> names, const Input<2>& log_predictive,
                                  const WeighOptions& options = {});

/// Bayesian model averaging, from closed forms or `estimate_evidence`. Without `priors` the models start alike.
INCERTA_API ModelSet weigh_by_evidence(std::vector<std::string> names, const std::vector<double>& log_evidence,
                                       const std::vector<double>& priors = {});

/// The sum over points of log(sum over models of weight * exp(log_predictive)), which stacking maximises.
INCERTA_API double mixture_log_score(Context& ctx, const ModelSet& models, const Input<2>& log_predictive);

enum class Measure { variance, entropy };

/// The uncertainty of a weighted mixture of models, on the context's device. All but `mean` are [points].
struct ThreeWaySplit {
  ModelSet models;
  Measure measure = Measure::variance;
  /// The mixture's variance, or the entropy of its probabilities. It is the sum of the three parts.
  Array<double> total;
  /// The weighted means of the models' own parts.
  Array<double> aleatoric;
  Array<double> epistemic;
  /// The weighted variance of the models' means, or the mutual information between the label and the model.
  Array<double> disagreement;
  /// `disagreement` with equal weights. It still shows how the models differ when one has all the weight.
  Array<double> unweighted_disagreement;
  /// [points, 1], or the probabilities [points, classes].
  Array<double, 2> mean;
};

/// Holds each model's own two-way split. Any call that makes one can fill it, so the draws may come from anywhere:
///
///   ModelParts parts(ctx, Measure::variance, 2, points);
///   decompose_variance(ctx, draws, parts.variance_outputs(0));
///   predict(ctx, posterior, inputs, parts.posterior_outputs(1));
///   const ThreeWaySplit split = parts.combine(ctx, models);
class INCERTA_API ModelParts {
 public:
  /// `classes` is for entropy.
  ModelParts(Context& ctx, Measure measure, Index models, Index points, Index classes = 1);

  [[nodiscard]] EntropyOutputs entropy_outputs(Index model) const;
  [[nodiscard]] VarianceOutputs variance_outputs(Index model) const;
  [[nodiscard]] PosteriorOutputs posterior_outputs(Index model) const;
  /// [models, points, 1 or classes]
  [[nodiscard]] View<const double, 3> means() const { return means_; }

  /// Every model's mean must have been written. A part that was not written is unknown, and so NaN, as is the total.
  [[nodiscard]] ThreeWaySplit combine(Context& ctx, ModelSet models) const;

 private:
  Measure measure_;
  Array<double, 2> aleatoric_;
  Array<double, 2> epistemic_;
  Array<double, 3> means_;
};

enum class Cause { noise, ignorance, disagreement };

struct INCERTA_API Advice {
  /// The largest of the three parts, and its share of the total.
  Cause cause = Cause::noise;
  double share = 0;
  bool outside = false;
  /// For classes: whether the total is under 0.06 nats, as it is when one of two classes has 99%.
  bool nearly_certain = false;

  /// What to do about the cause, in a sentence or two.
  [[nodiscard]] std::string text() const;
};

/// `outside` [points] is above 0 beyond the training range, as `PosteriorOutputs::outside` is. It may be left out.
INCERTA_API std::vector<Advice> advise(Context& ctx, const ThreeWaySplit& split, const Input<1>& outside = {});

}  // namespace incerta
