#include "host/portfolio/eligible_assets.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>

#include "host/core/arguments.hpp"
#include "host/core/budget.hpp"

namespace incerta::inline portfolio {
namespace {

void require_market(const Market& market) {
  const Index assets = std::ssize(market.means);
  require_between("the number of assets", assets, 1, most_market_assets);
  require(std::ssize(market.covariance) == assets * assets,
          "the covariance must have a row and a column for each asset");
  constexpr double tolerance = 1e-6;
  std::vector<double> deviations(assets);
  const auto at = [&](Index i, Index j) { return market.covariance[i * assets + j]; };
  for (Index i = 0; i < assets; ++i) {
    if (!(std::fabs(market.means[i]) < 1e100 && at(i, i) >= 0 && at(i, i) < 1e100))
      throw Error(ErrorCode::invalid_data, "a mean must be finite, and a variance from 0,", {{"asset", i}});
    deviations[i] = std::sqrt(at(i, i));
    for (Index j = 0; j < i; ++j) {
      const double most = deviations[i] * deviations[j];
      if (!(std::fabs(at(i, j)) <= most * (1 + tolerance) && std::fabs(at(i, j) - at(j, i)) <= tolerance * most))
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
  static_cast<void>(Budget(options.seconds, options.evaluations));
  require(options.budget || options.lot == 1, "lots need a budget");
}

// The risk aversion at which the range of the means weighs as much as the assets' mean variance.
double balanced_aversion(const Market& market) {
  const Index assets = std::ssize(market.means);
  double variance = 0;
  for (Index i = 0; i < assets; ++i) variance += market.covariance[i * (assets + 1)] / static_cast<double>(assets);
  const auto [least, greatest] = std::ranges::minmax(market.means);
  return greatest > least && variance > 0 ? (greatest - least) / variance : 1;
}

}  // namespace

EligibleAssets::EligibleAssets(const Market& market, const PortfolioOptions& options, PortfolioGoal goal)
    : market_(market), options_(options) {
  require_market(market);
  require_limits(options);
  constraints_.min_weight = options.min_weight;
  constraints_.max_weight = options.max_weight;
  select_eligible();

  const auto allowed =
      static_cast<double>(std::min(std::ssize(market_indices_), options.max_assets.value_or(INT64_MAX)));
  constexpr double rounding_margin = 1e-12;
  const double fewest = std::ceil(1 / options.max_weight - rounding_margin);
  const double most = std::min(allowed, std::floor(1 / options.min_weight + rounding_margin));
  if (fewest > most) {
    const std::string cause = most < allowed                       ? "[[min_weight]] allows"
                              : most < std::ssize(market_indices_) ? "[[max_assets]] allows"
                              : options.budget                     ? "whole lots within the limits allow"
                                                                   : "there are";
    throw Error(
        ErrorCode::invalid_argument,
        mark_settings("to invest it all, [[max_weight]] needs at least " + std::to_string(std::llround(fewest)) +
                      " holdings, but " + cause + " only " + std::to_string(std::llround(most))),
        {}, {Reason::out_of_range, "max_weight"});
  }

  constraints_ = {.assets = static_cast<int>(market_indices_.size()),
                  .means = nullptr,
                  .covariance = nullptr,
                  .lots = nullptr,
                  .fewest = static_cast<int>(fewest),
                  .most = static_cast<int>(most),
                  .min_weight = options.min_weight,
                  .max_weight = options.max_weight,
                  .goal = goal,
                  .aversion = goal == PortfolioGoal::objective ? options.risk_aversion : balanced_aversion(market),
                  .max_variance = std::pow(options.max_risk.value_or(infinity), 2)};
}

const PortfolioConstraints& EligibleAssets::upload_constraints(Context& ctx) {
  std::vector<double> means;
  std::vector<double> covariance;
  for (const Index i : market_indices_) {
    means.push_back(market_.means[i]);
    for (const Index j : market_indices_) covariance.push_back(market_.covariance[i * market_.means.size() + j]);
  }
  means_ = upload(ctx, view(means));
  covariance_ = upload(ctx, view(covariance));
  if (options_.budget) lots_ = upload(ctx, view(lot_weights_));
  constraints_.means = means_.data;
  constraints_.covariance = covariance_.data;
  constraints_.lots = lots_.data;
  return constraints_;
}

void EligibleAssets::refuse_cap(double least_risk) {
  char cause[200];
  std::snprintf(cause, sizeof cause,
                "no fully invested portfolio was found within [[max_risk]]; the least risk found within the other "
                "limits is %.6g",
                least_risk);
  throw Error(ErrorCode::invalid_argument, mark_settings(cause), {}, {Reason::out_of_range, "max_risk"});
}

void EligibleAssets::select_eligible() {
  require(!options_.budget || market_.prices.size() == market_.means.size(), "a budget needs a price for each asset");
  for (Index i = 0; i < std::ssize(market_.means); ++i) {
    if (options_.budget) {
      const double lot = market_.prices[i] * static_cast<double>(options_.lot) / *options_.budget;
      if (!(lot >= 1e-12 && std::isfinite(lot)))
        throw Error(ErrorCode::invalid_data, "a lot's price must be finite, and at least 1e-12 of the budget,",
                    {{"asset", i}});
      PortfolioConstraints alone = constraints_;
      alone.lots = &lot;
      if (alone.fewest_lots(0) > alone.most_lots(0)) continue;
      lot_weights_.push_back(lot);
    }
    market_indices_.push_back(i);
  }
  require(!market_indices_.empty(),
          "no asset can be bought in whole lots within the budget and the limits on its weight");
}

Portfolio EligibleAssets::portfolio_of(const double* genome) const {
  const std::size_t assets = market_.means.size();
  Portfolio result{.weights = std::vector<double>(assets),
                   .shares = std::vector<Index>(options_.budget ? assets : 0),
                   .cash = options_.budget.value_or(0)};
  double variance = 0;
  for (std::size_t k = 0; k < market_indices_.size(); ++k) {
    const Index i = market_indices_[k];
    result.weights[i] = genome[k];
    result.mean += genome[k] * market_.means[i];
    for (std::size_t other = 0; other < market_indices_.size() && genome[k] > 0; ++other)
      variance += genome[k] * genome[other] * market_.covariance[i * assets + market_indices_[other]];
    if (!options_.budget) continue;
    result.shares[i] = std::llround(genome[k] / lot_weights_[k]) * options_.lot;
    result.cash = std::max(0.0, result.cash - static_cast<double>(result.shares[i]) * market_.prices[i]);
  }
  constexpr double tolerance = 1e-9;
  require(variance >= -tolerance * std::ranges::max(market_.covariance),
          "the covariance gives some portfolio a negative variance, so it is not one");
  result.risk = std::sqrt(std::max(variance, 0.0));
  result.objective = options_.max_risk ? result.mean : result.mean - options_.risk_aversion * variance;
  return result;
}

}  // namespace incerta::inline portfolio
