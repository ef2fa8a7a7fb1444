#include "host/cli/models/fit_report.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "host/cli/models/influence.hpp"

namespace incerta::cli {
namespace {

constexpr Index most_inputs_shown = 40;

// The mean and standard deviation of some function of a draw's weights.
template <class Function>
std::pair<double, double> over_draws(const NetworkPosterior& posterior, const Function& function) {
  const Index parameters = posterior.network.parameter_count();
  double mean = 0;
  double squares = 0;
  for (Index draw = 0; draw < posterior.draws(); ++draw) {
    const double value = function(&posterior.weights[draw * parameters]);
    const double change = value - mean;
    mean += change / static_cast<double>(draw + 1);
    squares += change * (value - mean);
  }
  return {mean, std::sqrt(squares / static_cast<double>(posterior.draws()))};
}

// In the table's own units: of the mean, or of the log odds of the second of two classes. Only the differences between
// a category's levels are known, so each is given against the first.
void report_coefficients(Run& run, const io::StoredModel& model) {
  const NetworkPosterior& posterior = model.posterior;
  const std::vector<std::string> names = io::input_names(model.predictors);
  const Index inputs = std::ssize(names);
  std::vector<Index> baselines;
  for (const io::Variable& predictor : model.predictors)
    baselines.insert(baselines.end(), predictor.inputs(), predictor.levels.empty() ? -1 : std::ssize(baselines));
  const bool odds = posterior.likelihood == Likelihood::classes;
  const auto slope = [&](const float* weights, Index input) {
    if (input < 0) return 0.0;
    return (odds ? weights[inputs + input] - weights[input] : weights[input]) * posterior.target.scale /
           posterior.inputs[input].scale;
  };
  const auto coefficient = [&](const float* weights, Index input) {
    if (input >= 0) return slope(weights, input) - slope(weights, baselines[input]);
    const float* biases = weights + 2 * inputs;
    double value = odds ? biases[1] - biases[0] : posterior.target.centre + posterior.target.scale * biases[0];
    for (Index j = 0; j < inputs; ++j)
      value += slope(weights, j) * ((baselines[j] == j ? 1 : 0) - posterior.inputs[j].centre);
    return value;
  };
  run.say("{:<24} {:>12} {:>12}", odds ? "log odds of " + io::printable(model.target.levels[1]) : "coefficient", "mean",
          "sd");
  for (Index input = -1; input < inputs; ++input) {
    const auto [mean, sd] = over_draws(posterior, [&](const float* weights) { return coefficient(weights, input); });
    const std::string name = input < 0 ? "(intercept)" : names[input];
    run.summary["coefficients"].push_back({{"input", name}, {"mean", mean}, {"sd", sd}});
    if (input >= most_inputs_shown) continue;
    input >= 0 && baselines[input] == input ? run.say("{:<24} {:>12}", io::printable(name), "(baseline)")
                                            : run.say("{:<24} {:>12.5g} {:>12.3g}", io::printable(name), mean, sd);
  }
  if (inputs > most_inputs_shown) run.say("and {} more, which --json has", inputs - most_inputs_shown);
}

void report_relevance(Run& run, const io::StoredModel& model, const std::vector<double>& inputs) {
  const Index width = std::ssize(model.posterior.inputs);
  Shares amounts;
  for (const double amount : influence_of(run, model, view(inputs, {std::ssize(inputs) / width, width})))
    amounts.emplace_back(model.predictors[amounts.size()].name, amount);
  std::vector<std::string> shown;
  for (const auto& [name, share] : as_shares(amounts)) {
    run.summary["relevance"][name] = share;
    if (share >= 0.005 && std::ssize(shown) < most_inputs_shown)
      shown.push_back(fmt::format("{} {:.0f}%", io::printable(name), 100 * share));
  }
  if (amounts.size() > 1 && !shown.empty()) run.say("What moves the prediction: {}", fmt::join(shown, ", "));
}

void report_label_noise(Run& run, const NetworkPosterior& posterior, const std::vector<std::string>& classes) {
  std::vector<std::vector<double>> chances(classes.size(), std::vector<double>(classes.size()));
  for (std::size_t at = 0; at < posterior.label_noise.size(); ++at) {
    chances[at / classes.size() % classes.size()][at % classes.size()] +=
        posterior.label_noise[at] / static_cast<double>(posterior.draws());
  }
  run.summary["label_noise"] = chances;
  for (std::size_t k = 0; k < classes.size(); ++k)
    run.say("Class {} is mislabelled {:.1f}% of the time", io::printable(classes[k]), 100 * (1 - chances[k][k]));
}

void report_convergence(Run& run, const FitResult& result) {
  run.summary["converged"] = result.converged;
  run.summary["gradients"] = result.gradients;
  if (result.method != Method::nuts) {
    run.summary["late_gain"] = result.late_gain;
    run.say("Predictions gained {:.2g} nats a point in the second half of training", result.late_gain);
    if (!result.converged)
      run.notice("the fit has not converged. The model is written; raise --steps for a better one");
    return;
  }
  run.summary["r_hat"] = result.r_hat;
  run.summary["bulk_ess"] = result.bulk_ess;
  run.summary["tail_ess"] = result.tail_ess;
  run.summary["divergences"] = result.divergences;
  run.say("Predictions: R-hat {:.3f}, bulk ESS {:.0f}, tail ESS {:.0f}; {} divergent draws", result.r_hat,
          result.bulk_ess, result.tail_ess, result.divergences);
  if (result.converged) return;
  run.notice(fmt::format(
      "the fit has not converged (R-hat {:.2f}, ESS {:.0f}, {} divergences), so its draws are not yet the posterior's. "
      "The model is written, and usually still predicts well: check it on held-out rows, or raise --warmup and --draws",
      result.r_hat, result.bulk_ess, result.divergences));
}

}  // namespace

void report_fit(Run& run, const io::StoredModel& model, const std::vector<double>& inputs) {
  const NetworkPosterior& posterior = model.posterior;
  const std::vector<Index>& widths = posterior.network.widths;
  const std::string& method = io::method_words[static_cast<int>(model.method)];
  const bool classes = posterior.likelihood == Likelihood::classes;
  run.summary["target"] = model.target.name;
  run.summary["task"] = classes ? "classification" : "regression";
  if (classes) run.summary["classes"] = model.target.levels;
  for (const io::Variable& predictor : model.predictors) run.summary["features"].push_back(predictor.name);
  run.summary["method"] = method;
  run.summary["likelihood"] = io::likelihood_words[static_cast<int>(posterior.likelihood)];
  run.summary["widths"] = widths;
  run.summary["draws"] = posterior.draws();

  run.say("{} of {} from {} rows of {} columns, on {}", classes ? "Classification" : "Regression",
          io::shown(model.target.name), run.summary["rows"].get<Index>(), model.predictors.size(),
          run.context().description());
  if (classes) run.say("{}", io::class_order(model.target.levels));
  run.say("{} draws of a {}, by {}", posterior.draws(),
          widths.size() == 2 ? "linear model" : fmt::format("{} net", fmt::join(widths, "-")), method);
  report_convergence(run, model);
  if (widths.size() == 2 && widths.back() == 2) {
    report_coefficients(run, model);
    if (model.method != Method::nuts) run.notice("each sd is only a rough spread; --method nuts gives the posterior's");
  }
  report_relevance(run, model, inputs);
  if (!posterior.label_noise.empty()) report_label_noise(run, posterior, model.target.levels);
}

}  // namespace incerta::cli
