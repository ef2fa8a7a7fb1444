#include <cmath>

#include "host/calibration/checks.hpp"
#include "host/core/dispatch.hpp"
#include "kernels/core/reduce.hpp"

namespace incerta {

// The NLL is convex in the power, 1 / temperature, so Newton's method needs only a bracket.
double fit_temperature(Context& ctx, const Input<2>& probabilities, const Input<1>& labels) {
  require(measure_calibration(ctx, probabilities, labels).points() > 0, "there are no points");
  const Array<NllSlopes> sum(ctx, {1});
  double low = 0.01;
  double high = 100;
  double power = 1;
  for (int iteration = 0; iteration < 100; ++iteration) {
    dispatch(ctx, [&](auto backend) {
      reduce_indices(backend, labels.size(), SlopesOfPoint{probabilities, labels, power}, sum.data);
    });
    const auto [slope, curvature] = download(ctx, sum)[0];
    if (slope == 0 || std::fabs(slope) <= 1e-10 * power * curvature || high - low <= 1e-10 * low) break;
    (slope > 0 ? high : low) = power;
    power -= slope / curvature;
    if (!(power > low && power < high) || iteration > 12) power = std::sqrt(low * high);
  }
  return 1 / power;
}

void apply_temperature(Context& ctx, const Input<2>& probabilities, double temperature, const Output<2>& scaled) {
  require_between("temperature", temperature, 1e-6, 1e6);
  require_result(ctx, "scaled", scaled, probabilities.shape);
  require_probabilities(ctx, probabilities);
  dispatch(ctx, [&](auto backend) {
    for_each_index(backend, probabilities.shape[0],
                   Normalise{as_one_draw(probabilities), Scores::probabilities, 1 / temperature, as_one_draw(scaled)},
                   256);
  });
  ctx.check();
}

}  // namespace incerta
