#include "host/portfolio/universe.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "host/core/arguments.hpp"

namespace incerta::inline portfolio {
namespace {

void require_market(const Market& market) {
  const Index assets = std::ssize(market.means);
  require_between("the number of assets", assets, 1, 10'000);
  require(std::ssize(market.covariance) == assets * assets,
          "the covariance must have a row and a column for each asset");
  const auto at = [&](Index i, Index j) { return market.covariance[i * assets + j]; };
  for (Index i = 0; i < assets; ++i) {
    if (!(std::fabs(market.means[i]) < 1e100 && at(i, i) >= 0 && at(i, i) < 1e100))
      throw Error(ErrorCode::invalid_data, "a mean must be finite, and a variance from 0,", {{"asset", i}});
    for (Index j = 0; j < i; ++j) {
      const double most = std::sqrt(at(i, i) * at(j, j));
      if (!(std::fabs(at(i, j)) <= most * (1 + 1e-6) && std::fabs(at(i, j) - at(j, i)) <= 1e-6 * most))
        throw Error(ErrorCode::invalid_data, "the covariance must be symmetric, with correlations from -1 to 1,",
                    {{"asset", i}, {"asset", j}});
    }
  }
}

void require_limits(const PortfolioOptions& options) {
  require_between("risk_aversion", options.risk_aversion, 0, 1e100);
  require_between("max_risk", options.max_risk.value_or(0), 0, infinity);
  require_between("max_assets", options.max_assets.value_or(1), 1, INT64_MAX);
  require_between("max_weight", options.max_weight, 1e-9, 1);
  require_between("min_weight", options.min_weight, 0, options.max_weight);
  require_between("the budget", options.budget.value_or(1), 1e-100, 1e100);
  require_between("the lot", options.lot, 1, INT32_MAX);
  require(options.budget || options.lot == 1, "lots need a budget");
}

// Where the range of the means weighs as much as a usual variance.
double balanced_aversion(const Market& market) {
  const Index assets = std::ssize(market.means);
  double variance = 0;
  for (Index i = 0; i < assets; ++i) variance += market.covariance[i * (assets + 1)] / static_cast<double>(assets);
  const auto [least, greatest] = std::ranges::minmax(market.means);
  return greatest > least && variance > 0 ? (greatest - least) / variance : 1;
}

}  // namespace

Universe::Universe(Context& ctx, const Market& market, const PortfolioOptions& options, Aim aim)
    : market_(market), options_(options) {
  require_market(market);
  require_limits(options);
  mandate_.min_weight = options.min_weight;
  mandate_.max_weight = options.max_weight;
  keep_what_can_be_held();

  const auto allowed = static_cast<double>(std::min(std::ssize(places_), options.max_assets.value_or(INT64_MAX)));
  const double fewest = std::ceil(1 / options.max_weight - 1e-12);
  const double most = std::min(allowed, std::floor(1 / options.min_weight + 1e-12));
  if (fewest > most) {
    const std::string cause = most < allowed               ? "[[min_weight]] allows"
                              : most < std::ssize(places_) ? "[[max_assets]] allows"
                              : options.budget             ? "whole lots within the limits allow"
                                                           : "there are";
    throw Error(
        ErrorCode::invalid_argument,
        mark_settings("to invest it all, [[max_weight]] needs at least " + std::to_string(std::llround(fewest)) +
                      " holdings, but " + cause + " only " + std::to_string(std::llround(most))),
        {}, {Reason::out_of_range, "max_weight"});
  }

  std::vector<double> means;
  std::vector<double> covariance;
  for (const Index i : places_) {
    means.push_back(market.means[i]);
    for (const Index j : places_) covariance.push_back(market.covariance[i * market.means.size() + j]);
  }
  means_ = upload(ctx, view(means));
  covariance_ = upload(ctx, view(covariance));
  if (options.budget) lots_ = upload(ctx, view(lot_weights_));
  mandate_ = {static_cast<int>(places_.size()),
              means_.data,
              covariance_.data,
              lots_.data,
              static_cast<int>(fewest),
              static_cast<int>(most),
              options.min_weight,
              options.max_weight,
              aim,
              aim == Aim::objective ? options.risk_aversion : balanced_aversion(market),
              std::pow(options.max_risk.value_or(infinity), 2)};
}

void Universe::keep_what_can_be_held() {
  require(!options_.budget || market_.prices.size() == market_.means.size(), "a budget needs a price for each asset");
  for (Index i = 0; i < std::ssize(market_.means); ++i) {
    if (options_.budget) {
      const double lot = market_.prices[i] * static_cast<double>(options_.lot) / *options_.budget;
      if (!(lot >= 1e-12 && std::isfinite(lot)))
        throw Error(ErrorCode::invalid_data, "a lot's price must be finite, and at least 1e-12 of the budget,",
                    {{"asset", i}});
      Mandate alone = mandate_;
      alone.lots = &lot;
      if (alone.fewest_lots(0) > alone.most_lots(0)) continue;
      lot_weights_.push_back(lot);
    }
    places_.push_back(i);
  }
  require(!places_.empty(), "no asset can be bought in whole lots within the budget and the limits on its weight");
}

Portfolio Universe::portfolio_of(const double* genome) const {
  const std::size_t assets = market_.means.size();
  Portfolio result{std::vector<double>(assets), std::vector<Index>(options_.budget ? assets : 0),
                   options_.budget.value_or(0)};
  double variance = 0;
  for (std::size_t k = 0; k < places_.size(); ++k) {
    const Index i = places_[k];
    result.weights[i] = genome[k];
    result.mean += genome[k] * market_.means[i];
    for (std::size_t other = 0; other < places_.size() && genome[k] > 0; ++other)
      variance += genome[k] * genome[other] * market_.covariance[i * assets + places_[other]];
    if (!options_.budget) continue;
    result.shares[i] = std::llround(genome[k] / lot_weights_[k]) * options_.lot;
    result.cash = std::max(0.0, result.cash - static_cast<double>(result.shares[i]) * market_.prices[i]);
  }
  require(variance >= -1e-9 * std::ranges::max(market_.covariance),
          "the covariance gives some portfolio a negative variance, so it is not one");
  result.risk = std::sqrt(std::max(variance, 0.0));
  result.objective = options_.max_risk ? result.mean : result.mean - options_.risk_aversion * variance;
  return result;
}

}  // namespace incerta::inline portfolio
