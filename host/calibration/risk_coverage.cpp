#include <cmath>

#include "host/calibration/ranking.hpp"
#include "host/core/arguments.hpp"
#include "host/core/host_copies.hpp"
#include "incerta/calibration.hpp"

namespace incerta {

RiskCoverage risk_coverage(Context& ctx, const Input<1>& uncertainty, const Input<1>& losses, Index steps) {
  const Index points = uncertainty.size();
  require(points > 0, "there are no points");
  require_numbers(ctx, "losses", losses, points);
  require_between("steps", steps, 1, INT32_MAX);
  const auto [order, uncertainties] = Ranking(ctx, uncertainty);
  const OnHost host_losses = OnHost::numbers(ctx, losses);

  RiskCoverage result;
  const auto count = static_cast<double>(points);
  double sum = 0;
  for (Index taken = 0, tied = 0; taken < points; taken += tied) {
    const Index last = points - 1 - taken;
    double tied_sum = 0;
    for (tied = 0; tied == 0 || (tied <= last && uncertainties[last - tied] == uncertainties[last]); ++tied) {
      tied_sum += load_number(host_losses.vector(), order[last - tied]);
      if (!std::isfinite(tied_sum) || !std::isfinite(uncertainties[last]))
        throw Error(ErrorCode::invalid_data, "an uncertainty or a loss is not finite", {{"point", order[last - tied]}});
    }
    for (Index i = 1; i <= tied; ++i) {
      sum += tied_sum / static_cast<double>(tied);
      result.area += sum / static_cast<double>(taken + i) / count;
    }
    const auto covered = static_cast<double>(taken + tied);
    if ((taken + tied) * steps / points > taken * steps / points)
      result.curve.push_back({covered / count, sum / covered, uncertainties[last]});
  }
  return result;
}

}  // namespace incerta
