#include <algorithm>
#include <cmath>

#include "host/core/arguments.hpp"
#include "host/core/tiles.hpp"
#include "incerta/comparison.hpp"
#include "kernels/core/random_streams.hpp"

namespace incerta {

std::vector<Fold> k_fold(Context& ctx, const std::vector<FitPlan>& models, const Cases& cases,
                         const KFoldOptions& options) {
  const Index points = cases.size();
  require(!models.empty(), "there are no models");
  require(points >= 2 && std::ssize(cases.targets) == points, "k-fold needs two or more cases, each with a target");
  constexpr Index least_folds = 5;
  constexpr Index points_per_fold = 5000;
  const Index folds = options.folds.value_or(std::min(points, std::max(least_folds, points / points_per_fold)));
  require_between("folds", folds, 2, points);
  const Index enough = options.enough_points.value_or(points);
  require_between("enough_points", enough, 1, INT64_MAX);
  const Index fitted_folds = ceil_div(std::min(enough, points) * folds, points);

  // A fold's own points might lack the last class.
  const auto classes = static_cast<Index>(std::fmin(std::fmax(std::ranges::max(cases.targets), 0), 1e9)) + 1;
  const std::vector<Index> order = random_permutation(points, {options.seed, 0, 0, fold_stream});
  std::vector<Fold> result;
  for (Index number = 0; number < fitted_folds; ++number) {
    std::vector<Index> held_out;
    std::vector<Index> kept;
    for (Index i = 0; i < points; ++i) {
      std::vector<Index>& split = i % folds == number ? held_out : kept;
      split.push_back(order[i]);
    }
    const Cases training = cases.subset(kept);
    Fold& fold = result.emplace_back(Fold{.posteriors = {}, .cases = cases.subset(held_out)});
    for (Index model = 0; model < std::ssize(models); ++model) {
      FitPlan plan = models[model];
      if (plan.spec.likelihood == Likelihood::classes && plan.spec.classes == 0) plan.spec.classes = classes;
      plan.options.progress =
          progress_of_part(options.progress, number * std::ssize(models) + model, fitted_folds * std::ssize(models));
      FitResult fit = fit_network(ctx, *OnDevice<2>(ctx, training.inputs_of(model)), *on_device(ctx, training.targets),
                                  plan.spec, plan.options);
      if (fit.stopped_by == Stop::progress) refuse_to_go_on();
      fold.posteriors.push_back(std::move(fit.posterior));
    }
  }
  return result;
}

std::vector<CrossValidationScore> score_folds(Context& ctx, const std::vector<Fold>& folds) {
  require(!folds.empty(), "there are no folds");
  std::vector<CrossValidationScore> scores(folds[0].posteriors.size(), {.held_out = folds[0].held_out});
  for (const Fold& fold : folds) {
    require(fold.posteriors.size() == scores.size() && fold.held_out == folds[0].held_out,
            "the folds must have the same models, and all be held out or not");
    for (std::size_t i = 0; i < scores.size(); ++i)
      scores[i].add(ctx, fold.posteriors[i], fold.cases.inputs_of(i), view(fold.cases.targets));
  }
  return scores;
}

}  // namespace incerta
