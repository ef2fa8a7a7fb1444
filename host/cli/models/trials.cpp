#include "host/cli/models/trials.hpp"

#include <algorithm>
#include <numeric>

#include "host/cli/models/training.hpp"
#include "host/cli/uncertainty/draw_files.hpp"
#include "incerta/random.hpp"

namespace incerta::cli {
namespace {

// The draws of all the models at some points, each weighted by its model's weight and by leaving the point out.
struct PooledDraws {
  Array<double, 3> means;
  Array<double, 2> variances;
  std::vector<double> weights;

  PooledDraws(Context& ctx, const Trial& trial, const Cases& cases, Range points, const std::vector<double>& shares) {
    const Index classes = std::ssize(trial.models[0].target.levels);
    Index draws = 0;
    for (std::size_t i = 0; i < shares.size(); ++i) draws += shares[i] > 0 ? trial.models[i].posterior.draws() : 0;
    means = Array<double, 3>(ctx, {draws, points.count, std::max<Index>(1, classes)});
    variances = Array<double, 2>(ctx, {draws, points.count});
    const OnDevice<1> targets(ctx, view(cases.targets).slice(0, points.first, points.count));
    for (std::size_t i = 0; i < shares.size(); ++i) {
      if (shares[i] == 0) continue;
      const NetworkPosterior& posterior = trial.models[i].posterior;
      const Range own{std::ssize(weights) / points.count, posterior.draws()};
      const Array<double, 2> log_likelihood(ctx, {own.count, points.count});
      predict(ctx, posterior, *OnDevice<2>(ctx, cases.inputs_of(i).slice(0, points.first, points.count)),
              {.draw_means = means.slice(0, own.first, own.count),
               .draw_variances = classes > 0 ? Output<2>() : variances.slice(0, own.first, own.count),
               .log_likelihood = log_likelihood},
              *targets);
      if (trial.held_out) {
        weights.insert(weights.end(), log_likelihood.size(), shares[i] / static_cast<double>(own.count));
        continue;
      }
      const Array<double, 2> left_out(ctx, log_likelihood.shape);
      leave_one_out(ctx, log_likelihood, {.weights = left_out});
      for (const double weight : download(ctx, left_out)) weights.push_back(shares[i] * weight);
    }
  }

  void add_probabilities(Context& ctx, std::vector<double>& all) const {
    const std::vector<double> each = download(ctx, means);
    const Index plane = means.strides[0];
    all.resize(all.size() + plane);
    double* sums = &all.back() + 1 - plane;
    for (Index at = 0; at < means.size(); ++at) sums[at % plane] += weights[at / means.shape[2]] * each[at];
  }

  [[nodiscard]] ForecastCalibration judge(Context& ctx, const View<const double>& targets) const {
    const OnDevice<2> shares(ctx, View<const double, 2>(weights.data(), variances.shape));
    const Forecast forecast{{View<double, 2>(means.data, variances.shape, means.device), variances}, *shares};
    return measure_calibration(ctx, forecast, *OnDevice<1>(ctx, targets), {}, coverage_levels);
  }
};

}  // namespace

std::vector<Standing> standings_in(Run& run, const std::vector<Trial>& trials) {
  std::vector<Standing> standings(trials[0].models.size(), {trials[0].held_out});
  for (const auto& [models, cases, held_out] : trials) {
    for (std::size_t i = 0; i < models.size(); ++i)
      standings[i].add(run, models[i].posterior, cases.inputs_of(i), cases.targets);
  }
  return standings;
}

std::vector<Trial> held_out_trials(Run& run, const Models& models, const Cases& cases, const FitOptions& options) {
  constexpr Index enough_rows = 100;
  const Index folds = std::min<Index>(cases.size(), std::max<Index>(5, cases.size() / 5000));
  std::vector<Index> order(cases.size());
  std::iota(order.begin(), order.end(), 0);
  RandomStream random(options.seed, 0);
  for (Index i = 1; i < cases.size(); ++i) std::swap(order[i], order[random.below(static_cast<std::uint32_t>(i + 1))]);
  std::vector<Trial> trials;
  for (Index fold = 0; fold < folds && fold * cases.size() / folds < enough_rows; ++fold) {
    std::vector<Index> parts[2];
    for (Index i = 0; i < cases.size(); ++i) parts[i % folds == fold ? 1 : 0].push_back(order[i]);
    const Cases kept = cases.only(parts[0]);
    Trial& trial = trials.emplace_back(Trial{{}, cases.only(parts[1]), true});
    for (const io::StoredModel& model : models) {
      FitOptions own = options;
      own.method = model.method;
      const TrainingSet data{model.predictors, model.target, kept.inputs[trial.models.size()], kept.targets};
      trial.models.push_back(fit_model(run, data, model.spec, own));
    }
  }
  return trials;
}

MixtureCalibration calibrate_mixture(Run& run, const std::vector<Trial>& trials, const std::vector<double>& weights) {
  Context& ctx = run.context();
  const Index classes = std::ssize(trials[0].models[0].target.levels);
  Index values_per_point = 0;
  for (const io::StoredModel& model : trials[0].models) values_per_point += model.posterior.draws() * (classes + 4);
  ForecastCalibration of_numbers;
  std::vector<double> probabilities;
  std::vector<Index> labels;
  for (const Trial& trial : trials) {
    const Cases cases = trial.cases.thinned(2000);
    for_each_run(run, cases.size(), std::max<Index>(1, (Index{1} << 23) / values_per_point), [&](Range points) {
      const PooledDraws draws(ctx, trial, cases, points, weights);
      if (classes > 0) return draws.add_probabilities(ctx, probabilities);
      of_numbers.merge(draws.judge(ctx, view(cases.targets).slice(0, points.first, points.count)));
    });
    for (Index point = 0; point < cases.size() && classes > 0; ++point)
      labels.push_back(static_cast<Index>(cases.targets[point]));
  }

  nlohmann::ordered_json& summary = run.summary["calibration"];
  const auto summarized = [&](const auto& calibration, Index points, const char* remedy, double correction) {
    MixtureCalibration result{points, summarize_scores(summary, calibration), correction, Reliability(calibration)};
    summary.update({{"points", points}, {remedy, correction}, {"reliability", result.reliability.json()}});
    return result;
  };
  if (classes == 0) return summarized(of_numbers, of_numbers.points, "variance_scale", of_numbers.variance_scale());
  const OnDevice<2> mean(ctx, view(probabilities, {std::ssize(labels), classes}));
  const OnDevice<1> truth = on_device(ctx, labels);
  return summarized(measure_calibration(ctx, *mean, *truth, {10}), std::ssize(labels), "temperature",
                    fit_temperature(ctx, *mean, *truth));
}

}  // namespace incerta::cli
