#pragma once

// Long-only portfolios that trade return against risk, within limits on their holdings.

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "incerta/attributes.hpp"
#include "incerta/context.hpp"
#include "incerta/progress.hpp"
#include "incerta/view.hpp"

namespace incerta {

/// The returns of up to 10,000 assets over one period, in host memory.
struct Market {
  /// The means are [assets]. The covariance is [assets, assets], symmetric and positive semidefinite.
  std::vector<double> means;
  std::vector<double> covariance;
  /// [assets]: the price of one share. Only a budget needs prices.
  std::vector<double> prices{};
};

/// The means and the sample covariance, over periods - 1, of finite `returns` [periods, assets] on the host.
INCERTA_API Market estimate_market(const View<const double, 2>& returns);

struct PortfolioOptions {
  /// The objective is the mean return less this multiple of its variance.
  double risk_aversion = 1;
  /// A cap on the return's standard deviation. The objective is then the mean return alone.
  std::optional<double> max_risk{};

  std::optional<Index> max_assets{};
  /// Limits on the weight of each asset that is held.
  double min_weight = 0;
  double max_weight = 1;
  /// Buys whole lots of `lot` shares, until the limits and the money left allow no more. Weights are then shares of
  /// the budget, and the cash earns nothing.
  std::optional<double> budget{};
  Index lot = 1;

  /// A genetic search ends at `seconds` or `evaluations`. With neither, it takes 50,000 evaluations, or fewer above 400
  /// assets.
  std::optional<double> seconds{};
  std::optional<Index> evaluations{};
  std::uint64_t seed = 0;
  Progress<> progress{};
};

struct Portfolio {
  /// [assets]. Without a budget, they sum to 1.
  std::vector<double> weights;
  /// With a budget: the shares to buy, [assets], and the money left.
  std::vector<Index> shares;
  double cash = 0;
  double mean = 0;
  /// The return's standard deviation.
  double risk = 0;
  double objective = 0;
  /// What ended the search that found this portfolio.
  Stop stopped_by = Stop::finished;
  /// Whether it is proved that no portfolio within the limits is better, but for rounding.
  bool optimal = false;
};

/// The best portfolio, if the convex problem without `max_assets`, `min_weight` and a budget gives one that meets those
/// too; otherwise the best that a genetic search finds. Throws, with the reason, if none can or
/// none was found that does. Blocks. Without `seconds`, one seed gives the same result whatever the thread count.
INCERTA_API Portfolio choose_portfolio(Context& ctx, const Market& market, const PortfolioOptions& options = {});

/// Up to `points` portfolios that none of the others beats in both mean and risk, from the least risky, found
/// exactly or by NSGA-II. Meets the limits, throws, blocks and repeats for a seed as `choose_portfolio` does.
INCERTA_API std::vector<Portfolio> efficient_front(Context& ctx, const Market& market,
                                                   const PortfolioOptions& options = {}, Index points = 100);

}  // namespace incerta
