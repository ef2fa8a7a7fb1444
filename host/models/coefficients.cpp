#include <cmath>

#include "host/core/arguments.hpp"
#include "host/models/cases.hpp"

namespace incerta {
namespace {

// Welford's mean and standard deviation of some function of a draw's weights.
template <class Function>
Coefficient over_draws(const NetworkPosterior& posterior, const Function& function) {
  const Index parameters = posterior.network.parameter_count();
  double mean = 0;
  double squares = 0;
  for (Index draw = 0; draw < posterior.draws(); ++draw) {
    const double value = function(&posterior.weights[draw * parameters]);
    const double change = value - mean;
    mean += change / static_cast<double>(draw + 1);
    squares += change * (value - mean);
  }
  return {.mean = mean, .sd = std::sqrt(squares / static_cast<double>(posterior.draws()))};
}

}  // namespace

bool has_coefficients(const NetworkPosterior& posterior) {
  const std::vector<Index>& widths = posterior.network.widths;
  return widths.size() == 2 && widths.back() == 2 && widths.front() == std::ssize(posterior.inputs);
}

std::vector<Coefficient> linear_coefficients(const NetworkPosterior& posterior, const std::vector<InputGroup>& groups) {
  require(has_coefficients(posterior), "only a linear regression, or a logistic one of two classes, has coefficients");
  const Index inputs = std::ssize(posterior.inputs);
  const bool are_log_odds = classes_of(posterior) > 0;
  std::vector<std::optional<Index>> baselines;
  for (const InputGroup& group : groups_or_singles(groups, inputs))
    baselines.insert(baselines.end(), group.inputs,
                     group.one_hot ? std::optional(std::ssize(baselines)) : std::nullopt);

  const auto slope = [&](const float* weights, Index input) {
    return (are_log_odds ? weights[inputs + input] - weights[input] : weights[input]) * posterior.target.scale /
           posterior.inputs[input].scale;
  };
  const auto intercept = [&](const float* weights) {
    const float* biases = weights + 2 * inputs;
    double value = are_log_odds ? biases[1] - biases[0] : posterior.target.centre + posterior.target.scale * biases[0];
    for (Index j = 0; j < inputs; ++j)
      value += slope(weights, j) * ((baselines[j] == j ? 1 : 0) - posterior.inputs[j].centre);
    return value;
  };

  std::vector<Coefficient> coefficients{over_draws(posterior, intercept)};
  for (Index j = 0; j < inputs; ++j) {
    coefficients.push_back(over_draws(posterior, [&](const float* weights) {
      return slope(weights, j) - (baselines[j] ? slope(weights, *baselines[j]) : 0);
    }));
    coefficients.back().is_baseline = baselines[j] == j;
  }
  return coefficients;
}

std::vector<double> mean_label_noise(const NetworkPosterior& posterior) {
  const Index classes = classes_of(posterior);
  if (posterior.label_noise.empty()) return {};
  require(std::ssize(posterior.label_noise) == posterior.draws() * classes * classes,
          "the label noise must be [draws, classes, classes]");
  std::vector<double> confusion(classes * classes);
  for (std::size_t at = 0; at < posterior.label_noise.size(); ++at)
    confusion[at % confusion.size()] += posterior.label_noise[at] / static_cast<double>(posterior.draws());
  return confusion;
}

}  // namespace incerta
