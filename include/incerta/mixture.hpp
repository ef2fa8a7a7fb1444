#pragma once

// Gaussian mixtures, fitted by expectation-maximisation. Points are [points, dimensions], of any floating-point type.
// Every call here blocks, and gives the same bits whatever the thread count.

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "incerta/attributes.hpp"
#include "incerta/context.hpp"
#include "incerta/progress.hpp"
#include "incerta/view.hpp"

namespace incerta {

enum class Covariance { full, diagonal };

/// A mixture's parameters: plain data, on the host.
struct INCERTA_API GaussianMixture {
  Covariance covariance = Covariance::full;
  /// [components], summing to 1.
  std::vector<double> weights;
  /// [components, dimensions]
  std::vector<double> means;
  /// [components, dimensions, dimensions], or the variances [components, dimensions].
  std::vector<double> covariances;

  [[nodiscard]] Index components() const { return static_cast<Index>(weights.size()); }
  [[nodiscard]] Index dimensions() const;
  /// The free parameters, as BIC counts them.
  [[nodiscard]] Index parameter_count() const;
};

struct MixtureFit {
  /// The heaviest component comes first.
  GaussianMixture mixture;
  double mean_log_likelihood = 0;
  /// parameter_count * log(points) - 2 * log likelihood. Lower is better.
  double bic = 0;
  Index iterations = 0;
  bool converged = false;
  /// If the number of components was chosen, the BIC with 1, 2 and so on: NaN where every restart collapsed. Here a
  /// component with too few points for a covariance counts as being as wide as the others.
  std::vector<double> bic_by_components;
  Stop stopped_by = Stop::finished;
};

struct MixtureOptions {
  /// 0 tries 1, 2 and so on, until three in a row have not lowered the BIC or `most_components` is reached.
  Index components = 0;
  Index most_components = 20;
  Covariance covariance = Covariance::full;
  /// The number of starts from k-means++. Each is run until it slows, and the best one to the end.
  Index restarts = 10;
  /// EM stops when a step gains less than this in mean log likelihood.
  double tolerance = 1e-7;
  Index max_iterations = 2000;
  /// Added to each variance in every step, so that constant columns and repeated points keep a finite density. By
  /// default it scales with each column. No column gets over a thousandth of its own variance.
  std::optional<double> variance_floor{};
  std::uint64_t seed = 0;
  /// Reports after each step, with the share of one number of components' restarts that is done. A call that it stops
  /// gives the best fit so far.
  Progress<MixtureFit> progress{};
};

/// The best fit that was found, which need not be the best there is. Refuses more components than distinct points.
INCERTA_API MixtureFit fit_mixture(Context& ctx, const Input<2>& points, const MixtureOptions& options = {});

/// One step of EM, in one pass over the points. Returns their mean log likelihood before the step. The floor is by
/// default a millionth of the components' mean variance in each column.
INCERTA_API double em_step(Context& ctx, const Input<2>& points, GaussianMixture& mixture,
                           std::optional<double> variance_floor = {});

/// What `evaluate` writes. Either member may be left out.
struct MixtureOutputs {
  Output<1> log_density{};       ///< [points]
  Output<2> responsibilities{};  ///< [points, components]: the probability that a point came from each.
};

/// Evaluates the mixture at `points`, and returns their mean log density.
INCERTA_API double evaluate(Context& ctx, const GaussianMixture& mixture, const Input<2>& points,
                            const MixtureOutputs& outputs = {});

/// Fills `points` with independent draws. Point i depends only on the seed and i.
INCERTA_API void draw(Context& ctx, const GaussianMixture& mixture, const Output<2>& points, std::uint64_t seed = 0);

}  // namespace incerta
