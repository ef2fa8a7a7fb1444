#include <cmath>
#include <numeric>

#include "host/core/arguments.hpp"
#include "host/portfolio/eligible_assets.hpp"
#include "incerta/portfolio.hpp"

namespace incerta {

Market estimate_market(const View<const double, 2>& returns) {
  const Index periods = returns.shape[0];
  const Index assets = returns.shape[1];
  if (returns.device != host) throw Error(ErrorCode::wrong_device, "returns must be on the host", {}, {{}, "returns"});
  require_between("the number of periods", periods, 2, INT64_MAX);
  require_between("the number of assets", assets, 1, most_market_assets);

  Market market{.means = {}, .covariance = std::vector<double>(assets * assets)};
  std::vector<double> deviations(assets * periods);
  for (Index i = 0; i < assets; ++i) {
    double* own = &deviations[i * periods];
    for (Index period = 0; period < periods; ++period) {
      own[period] = returns(period, i);
      if (std::isfinite(own[period])) continue;
      throw Error(ErrorCode::invalid_data, "a return is NaN or infinite", {{"period", period}, {"asset", i}},
                  {Reason::bad_value, "returns"});
    }
    const double mean = std::reduce(own, own + periods) / static_cast<double>(periods);
    market.means.push_back(mean);
    for (Index period = 0; period < periods; ++period) own[period] -= mean;
    for (Index j = 0; j <= i; ++j) {
      const double products = std::transform_reduce(own, own + periods, &deviations[j * periods], 0.0);
      market.covariance[i * assets + j] = products / static_cast<double>(periods - 1);
      market.covariance[j * assets + i] = market.covariance[i * assets + j];
    }
  }
  return market;
}

}  // namespace incerta
