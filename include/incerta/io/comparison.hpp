#pragma once

// Compares stored models, or files of log likelihoods, and says how far to trust the weights. Every call blocks.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "incerta/comparison.hpp"
#include "incerta/io/model.hpp"

namespace incerta::io {

/// A model with less weight than this does not make a result unreliable, whatever its diagnostics.
inline constexpr double least_weight_that_counts = 0.05;

struct CompareOptions {
  /// Whether the observations took no part in the fits, so that none need be left out.
  bool held_out = false;
  /// By default stacking, or `bma` if `log_evidence` is given. Without it, `bma` estimates each model's evidence.
  std::optional<Weighting> weighting{};
  /// Each model's log marginal likelihood.
  std::vector<double> log_evidence{};
  std::uint64_t seed = 0;
  /// The call throws if this asks to stop.
  Progress<> progress{};

  [[nodiscard]] bool estimates_evidence() const { return weighting == Weighting::bma && log_evidence.empty(); }
};

struct ModelComparison {
  std::vector<ComparedModel> models;
  WeighedModels set;
  double stacking_log_score = 0;
  /// Both lists are empty or have a number for each model. Evidence that was given has no errors.
  std::vector<double> log_evidence{};
  std::vector<double> log_evidence_errors{};
  /// False if the weights rest on draws that have not mixed, or on scores or evidence that cannot be trusted.
  bool reliable = true;

  [[nodiscard]] bool held_out() const { return models.at(0).score.held_out; }
  [[nodiscard]] Index observations() const { return models.at(0).score.sums.points; }
};

/// Each .npy file is one model's [draws, observations], or [chains, draws, observations].
ModelComparison compare_likelihood_files(Context& ctx, const std::vector<std::string>& paths,
                                         const CompareOptions& options = {}, const ReadOptions& reading = {});

/// Scores and weighs fitted models. `cases` must be read with `Targets::required`. Refuses rows that are not what
/// `held_out` says, and draws that do not allow leave-one-out.
ModelComparison compare_fits(Context& ctx, const std::vector<std::string>& names, const Models& models,
                             const TableCases& cases, const CompareOptions& options = {});
/// The size of estimating the largest model's evidence, for `suited_backend`.
Job evidence_job(const Models& models, const Cases& cases);

}  // namespace incerta::io
