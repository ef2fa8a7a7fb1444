#include <cmath>

#include "host/calibration/checks.hpp"
#include "host/core/dispatch.hpp"
#include "kernels/core/reduce.hpp"

namespace incerta {

// Temperature scaling (Guo and others 2017). The NLL is convex in the power, 1 / temperature, so Newton's method needs
// only a bracket.
double fit_temperature(Context& ctx, const Input<2>& probabilities, const Input<1>& labels) {
  require(measure_calibration(ctx, probabilities, labels).points() > 0, "there are no points");
  constexpr int most_iterations = 100;
  constexpr int newton_iterations = 12;  // After these, it only bisects.
  constexpr double tolerance = 1e-10;
  const Array<NllDerivatives> sum(ctx, {1});
  double low = 0.01;
  double high = 100;
  double power = 1;
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    dispatch(ctx, [&](auto backend) {
      reduce_indices(backend, labels.size(), PointNllDerivatives{probabilities, labels, power}, sum.data);
    });
    const auto [gradient, curvature] = download(ctx, sum)[0];
    if (gradient == 0 || std::fabs(gradient) <= tolerance * power * curvature || high - low <= tolerance * low) break;
    if (gradient > 0) {
      high = power;
    } else {
      low = power;
    }
    power -= gradient / curvature;
    if (!(power > low && power < high) || iteration > newton_iterations) power = std::sqrt(low * high);
  }
  return 1 / power;
}

void apply_temperature(Context& ctx, const Input<2>& probabilities, double temperature, const Output<2>& scaled) {
  require_between("temperature", temperature, 1e-6, 1e6);
  require_result(ctx, "scaled", scaled, probabilities.shape);
  require_probabilities(ctx, probabilities);
  dispatch(ctx, [&](auto backend) {
    for_each_index(backend, probabilities.shape[0],
                   Normalise{.draws = as_one_draw(probabilities),
                             .scores = Scores::probabilities,
                             .power = 1 / temperature,
                             .probabilities = as_one_draw(scaled)},
                   256);
  });
  ctx.check();
}

}  // namespace incerta
