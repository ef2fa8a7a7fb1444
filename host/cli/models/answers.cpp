#include "host/cli/models/answers.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/core/functions.hpp"

namespace incerta::cli {

Index Answers::likeliest(Index point) const {
  const auto first = means.begin() + point * width;
  return std::max_element(first, first + width) - first;
}

Index Answers::troubled_by(Cause cause) const {
  return std::ranges::count_if(advice, [=](const Advice& one) { return one.cause == cause && !one.nearly_certain; });
}

std::string Answers::in_words(Index point, const io::Variable& target) const {
  if (target.levels.empty()) return fmt::format("{:.7g}", mean(point));
  return fmt::format("{} ({:.0f}%)", io::printable(target.levels[likeliest(point)]), 100 * mean(point));
}

Answers answer(Run& run, const Models& models, const ModelSet& set, const Cases& cases,
               const PosteriorOutputs& each_draw) {
  Context& ctx = run.context();
  const Index points = cases.size();
  const Index classes = std::ssize(models[0].target.levels);
  const Index width = std::max<Index>(1, classes);
  std::vector<double> known = cases.targets;
  for (double& target : known) target = std::isnan(target) ? 0 : target;
  const OnDevice<1> targets = on_device(ctx, known);
  const ModelParts parts(ctx, classes > 0 ? Measure::entropy : Measure::variance, std::ssize(models), points, width);
  const Array<double> beyond(ctx, {points});
  const Array<double> log_predictive(ctx, {std::ssize(known)});
  std::vector<double> outside(cases.novel.begin(), cases.novel.end());
  std::vector<LogSum> mixture(known.size());

  run.enter(Phase::compute);
  for (Index model = 0; model < std::ssize(models); ++model) {
    const PosteriorOutputs own = parts.posterior_outputs(model);
    predict(ctx, models[model].posterior, *OnDevice<2>(ctx, cases.inputs_of(model)),
            {{},
             own.aleatoric,
             own.epistemic,
             own.mean,
             beyond,
             each_draw.draw_means,
             each_draw.draw_variances,
             each_draw.log_likelihood,
             log_predictive},
            *targets);
    std::ranges::transform(outside, download(ctx, beyond), outside.begin(), std::plus());
    const std::vector<double> densities = download(ctx, log_predictive);
    for (std::size_t i = 0; i < known.size(); ++i) mixture[i].add(std::log(set.weights[model]) + densities[i]);
  }
  const ThreeWaySplit split = parts.combine(ctx, set);
  Answers answers{width,
                  download(ctx, split.mean),
                  download(ctx, parts.means()),
                  download(ctx, split.total),
                  download(ctx, split.aleatoric),
                  download(ctx, split.epistemic),
                  download(ctx, split.disagreement),
                  download(ctx, split.unweighted_disagreement),
                  advise(ctx, split, *on_device(ctx, outside)),
                  {}};
  for (const LogSum& sum : mixture) answers.log_predictive.push_back(sum.value());
  return answers;
}

}  // namespace incerta::cli
