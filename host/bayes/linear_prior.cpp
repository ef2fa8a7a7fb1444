// Nearly dependent columns, such as a year and its square, need huge coefficients of opposite sign, which a prior on
// each coefficient would overrule. Along a principal axis of the inputs where the targets plainly vary, the prior is
// therefore on the effect, as in Zellner's g-prior: the inputs are stretched along it, and the sampled weights are too.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/bayes/density.hpp"

namespace incerta {
namespace {

constexpr double least_variance = 1e-13;  // Anything less is rounding.
constexpr double ample_variance = 0.16;   // The usual prior then allows an effect as large as the target's spread.
constexpr double least_f_statistic = 9;

// The F statistic of each axis, in a least-squares fit of `targets` on all of them.
std::vector<double> f_statistics(const PrincipalAxes& found, const std::vector<double>& covariances, double variance,
                                 Index points) {
  const std::size_t size = found.variances.size();
  std::vector<double> explained(size);
  double freedom = static_cast<double>(points) - 1;
  double residual = variance;
  for (std::size_t k = 0; k < size; ++k) {
    if (found.variances[k] < least_variance) continue;
    const double along = std::inner_product(covariances.begin(), covariances.end(), &found.axes[k * size], 0.0);
    explained[k] = along * along / found.variances[k];
    residual -= explained[k];
    --freedom;
  }
  for (double& value : explained) value *= freedom / std::max(residual, 1e-12 * variance + 1e-300);
  return explained;
}

}  // namespace

InputStretch stretch_for_linear_prior(const ScaledRow& fill, const std::vector<double>& targets, Index width,
                                      bool are_labels) {
  const Index points = std::ssize(targets);
  InputStretch stretch{principal_axes(points, width, fill), {}};
  const std::vector<double>& variances = stretch.axes.variances;
  const auto is_narrow = [](double variance) { return variance >= least_variance && variance < ample_variance; };
  if (std::ranges::none_of(variances, is_narrow)) return {};

  // Labels count as an indicator for each class.
  const auto outputs = are_labels ? static_cast<std::size_t>(std::ranges::max(targets)) + 1 : 1;
  const double share = 1 / static_cast<double>(points);
  std::vector<std::vector<double>> covariances(outputs, std::vector<double>(width));
  std::vector<double> squares(outputs);
  std::vector<double> row(width);
  for (Index point = 0; point < points; ++point) {
    fill(point, row.data());
    const auto output = are_labels ? static_cast<std::size_t>(targets[point]) : 0;
    const double value = are_labels ? 1 : targets[point];
    for (Index j = 0; j < width; ++j) covariances[output][j] += share * value * row[j];
    squares[output] += share * value * value;
  }
  stretch.gains.assign(width, 1);
  for (std::size_t output = 0; output < outputs; ++output) {
    const double variance = squares[output] * (are_labels ? 1 - squares[output] : 1);
    const std::vector<double> statistics = f_statistics(stretch.axes, covariances[output], variance, points);
    for (Index k = 0; k < width; ++k) {
      if (is_narrow(variances[k]) && statistics[k] > least_f_statistic) stretch.gains[k] = 1 / std::sqrt(variances[k]);
    }
  }
  return std::ranges::count(stretch.gains, 1) < width ? stretch : InputStretch{};
}

}  // namespace incerta
