#pragma once

// Scores models by cross-validation, leave-one-out or k-fold, and weighs them. Every call here blocks.

#include <optional>
#include <string>
#include <vector>

#include "incerta/attributes.hpp"
#include "incerta/calibration.hpp"
#include "incerta/evidence.hpp"
#include "incerta/set_prediction.hpp"

namespace incerta {

/// How one model predicts points that it has not seen, gathered some points at a time.
struct INCERTA_API CrossValidationScore {
  /// Whether the points took no part in the fit. Otherwise each is left out in turn, as by `leave_one_out`.
  bool held_out = false;
  /// How the draws divide into chains. The first points that are added set their relative efficiency.
  LooOptions draws{};
  /// [points]. Held-out points have no Pareto k.
  std::vector<double> log_predictive{};
  std::vector<double> pareto_k{};
  LooResult sums{};
  /// A tolerance for R-hat, which is wider for short chains since theirs is noisy.
  double r_hat_margin = 0.05;
  /// The points whose R-hat exceeds 1 by `r_hat_margin`, and by four times as much.
  Index unmixed_points = 0;
  Index stuck_points = 0;

  /// Adds the points of `log_likelihood` [draws, points].
  void add(Context& ctx, const Input<2>& log_likelihood);
  /// Adds `inputs` [points, inputs] and `targets` [points], which are on the host.
  void add(Context& ctx, const NetworkPosterior& posterior, const View<const double, 2>& inputs,
           const View<const double>& targets);

  /// Whether at most a tenth of the points are unmixed, and at most one is stuck.
  [[nodiscard]] bool has_mixed() const { return 10 * unmixed_points <= sums.points && stuck_points <= 1; }
  /// Whether over a tenth of the points have a high Pareto k.
  [[nodiscard]] bool has_many_unreliable_points() const { return 10 * sums.unreliable > sums.points; }
  /// Whether that holds, or one point has no finite mean, so that the score is too high.
  [[nodiscard]] bool has_heavy_tails() const;
};

struct ComparedModel {
  CrossValidationScore score;
  /// This model's elpd less the best model's, and the standard error of that difference.
  double elpd_difference = 0;
  double difference_error = 0;
  /// This model's weight under three kinds of `Weighting`.
  double stacking = 0;
  double pseudo_bma = 0;
  double bootstrap = 0;
};

struct Comparison {
  std::vector<ComparedModel> models;
  /// The models under the weighting that was asked for.
  ModelSet set;
  /// The `mixture_log_score` of the stacking weights.
  double stacking_log_score = 0;
};

/// Compares models that were scored on the same points, in the same way.
INCERTA_API Comparison compare_models(Context& ctx, const std::vector<std::string>& names,
                                      std::vector<CrossValidationScore> scores, const WeighOptions& options = {});

/// Fits of some models, and the cases on which to score them.
struct Fold {
  std::vector<NetworkPosterior> posteriors;
  Cases cases;
  /// Whether the cases took no part in the fits. If they did, each case is left out in turn.
  bool held_out = true;
};

/// A model to fit in each fold.
struct FitPlan {
  NetworkSpec spec{};
  /// `options.progress` is not used.
  FitOptions options{};
};

struct KFoldOptions {
  /// The number of folds: by default 5, or enough that each holds about 5,000 points.
  std::optional<Index> folds{};
  /// No further fold is fitted once this many points have been held out. By default, all are.
  std::optional<Index> enough_points{};
  /// Seeds the division into folds.
  std::uint64_t seed = 0;
  /// Stopping throws, with `Reason::stopped`.
  Progress<> progress{};
};

/// Divides `cases` into folds at random, and fits each model without each fold in turn. Every case needs a target.
INCERTA_API std::vector<Fold> k_fold(Context& ctx, const std::vector<FitPlan>& models, const Cases& cases,
                                     const KFoldOptions& options = {});

/// Each model's score over all the folds' cases, in the order of the folds.
INCERTA_API std::vector<CrossValidationScore> score_folds(Context& ctx, const std::vector<Fold>& folds);

/// How sure a set's mixture is, beside how sure it should be. It has one of the two kinds of scores.
struct SetCalibration {
  Index points = 0;
  std::optional<Calibration> of_classes{};
  std::optional<ForecastCalibration> of_numbers{};
  /// The temperature, or the factor on the variances, that would fit best.
  double correction = 1;
};

INCERTA_API ReliabilityCurve reliability_of(const SetCalibration& calibration);

/// Measures the calibration of the mixture of the folds' models with these `weights`, on at most 2,000 cases a fold.
INCERTA_API SetCalibration calibrate_set(Context& ctx, const std::vector<Fold>& folds,
                                         const std::vector<double>& weights);

}  // namespace incerta
