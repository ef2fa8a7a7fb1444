#pragma once

// How each of some models predicts points that it has not seen, and the weights that follow.

#include <string>
#include <vector>

#include "host/cli/models/cases.hpp"

namespace incerta::cli {

/// One model's scores, gathered a run of points at a time.
struct Standing {
  /// Whether the points took no part in the fit. Otherwise each is left out in turn.
  bool held_out = false;
  std::vector<double> log_predictive{};
  std::vector<double> pareto_k{};
  LooResult sums{};
  /// How its draws divide into chains. The first points set their relative efficiency.
  LooOptions draws{};
  /// Wider for short chains, whose R-hat is noisy.
  double r_hat_margin = 0.05;
  /// The points whose R-hat exceeds 1 by that margin, and by four times as much.
  Index unmixed_points = 0;
  Index stuck_points = 0;

  void add(Context& ctx, const Input<2>& log_likelihood);
  void add(Run& run, const NetworkPosterior& posterior, const View<const double, 2>& inputs,
           const std::vector<double>& targets);
  /// Names the points whose Pareto k is high, as `rows` from 1 or else from 0. Empty if there are none.
  [[nodiscard]] std::string caution(const std::vector<Index>& rows) const;
  [[nodiscard]] bool has_mixed() const { return 10 * unmixed_points <= sums.points && stuck_points <= 1; }
  /// Whether its scores cannot be trusted: a tenth of the points have a high Pareto k, or one has no finite mean.
  [[nodiscard]] bool has_heavy_tails() const;
};

/// Refuses cases that are not what `held_out` says to the models, and draws that cannot leave a point out.
void require_fair_trial(const Models& models, const std::vector<std::string>& paths, const Cases& cases,
                        const std::string& data, bool held_out);

struct WeightingFlags {
  std::string word;
  Index seed = 0;

  std::vector<Flag> table();
  [[nodiscard]] Weighting value() const;
};

struct Comparison {
  std::vector<Standing> standings;
  WeighedModels set;
  /// False if the weights rest on draws that have not mixed, or on scores or evidence that cannot be trusted.
  bool is_reliable = true;
  /// Named numbers for each model, in the order in which they are shown.
  std::vector<std::pair<std::string, std::vector<double>>> figures;

  /// Adds the next model's.
  void add_figure(const std::string& name, double value);
  /// Empty if there is none.
  [[nodiscard]] std::vector<double> figure(const std::string& name) const;
  void summarize(Run& run) const;
};

/// Weighs the models in each way that their predictions allow. The set has the
/// weights that the flags ask for, unless those need the evidence.
Comparison compare_standings(Run& run, std::vector<Standing> standings, const std::vector<std::string>& names,
                             const std::vector<Index>& rows, const WeightingFlags& flags);

/// Weighs fitted models by their estimated evidence, on the cases that they were fitted to.
void weigh_fits_by_evidence(Run& run, const Models& models, const Cases& cases, Index seed, Comparison& comparison);

}  // namespace incerta::cli
