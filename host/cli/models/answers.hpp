#pragma once

// What a set of fitted models says about some cases, on the host.

#include "host/cli/models/cases.hpp"

namespace incerta::cli {

/// In the order of `Cause`.
inline const std::vector<std::string> cause_words{"noise", "ignorance", "disagreement"};

struct Answers {
  /// 1, or the number of classes.
  Index width = 1;
  /// [points, width], and each model's own [models, points, width].
  std::vector<double> means;
  std::vector<double> own_means;
  std::vector<double> total, aleatoric, epistemic, disagreement, unweighted_disagreement;
  std::vector<Advice> advice;
  /// Of the targets, if there are any. It means nothing where one is unknown.
  std::vector<double> log_predictive;

  [[nodiscard]] Index likeliest(Index point) const;
  [[nodiscard]] double mean(Index point) const { return means[point * width + likeliest(point)]; }
  /// The points where this part is the largest, unless they are nearly certain.
  [[nodiscard]] Index troubled_by(Cause cause) const;
  /// "12.5", or "spam (97%)".
  [[nodiscard]] std::string in_words(Index point, const io::Variable& target) const;
};

/// `each_draw` may ask for the draws of a lone model.
Answers answer(Run& run, const Models& models, const ModelSet& set, const Cases& cases,
               const PosteriorOutputs& each_draw = {});

}  // namespace incerta::cli
