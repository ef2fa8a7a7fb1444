#include "host/portfolio/exact.hpp"

#include <algorithm>
#include <cmath>

#include "host/portfolio/active_set.hpp"

namespace incerta::inline portfolio {
namespace {

class ExactSearch {
 public:
  explicit ExactSearch(const EligibleAssets& eligible)
      : eligible_(eligible), options_(eligible.options()), solver_(eligible.market(), options_.max_weight) {}

  ConvexPortfolio best_objective() {
    return solve(options_.risk_aversion > 0 ? std::min(1 / (2 * options_.risk_aversion), greatest()) : greatest());
  }

  /// Of the least risky portfolios, the one with the best mean.
  ConvexPortfolio safest() {
    ConvexPortfolio result = solve(least());
    if (!is_within_cap(result)) result = solve(0);
    if (is_within_cap(result)) return result;
    // With the limits that were left out, the least risk may be another.
    if (proved(result)) EligibleAssets::refuse_cap(std::sqrt(result.variance));
    is_proved_ = false;
    return result;
  }

  /// The variance grows with the tolerance, so bisection finds the best mean within the cap.
  ConvexPortfolio boldest() {
    constexpr double precision = 1e-13;
    ConvexPortfolio within = solve(greatest());
    if (is_within_cap(within)) return within;
    within = {};
    for (double low = least(), high = greatest(); high > low * (1 + precision);) {
      const double middle = std::sqrt(low) * std::sqrt(high);
      ConvexPortfolio trial = solve(middle);
      (is_within_cap(trial) ? low : high) = middle;
      if (is_within_cap(trial)) within = std::move(trial);
    }
    return within.weights.empty() ? safest() : within;
  }

  /// Each gap is split where the front runs parallel to its chord, and its two parts share its points by their lengths.
  std::vector<ConvexPortfolio> front(Index points) {
    constexpr double least_gap = 1e-9;
    std::vector<std::pair<ConvexPortfolio, Index>> ahead{{boldest(), points - 2}};
    std::vector<ConvexPortfolio> done{safest()};
    const double mean_range = ahead[0].first.mean - done[0].mean;
    const double risk_range = std::sqrt(ahead[0].first.variance) - std::sqrt(done[0].variance);
    if (!(risk_range > least_gap * std::sqrt(ahead[0].first.variance) && mean_range > 0)) return done;
    const auto distance = [&](const ConvexPortfolio& a, const ConvexPortfolio& b) {
      return std::hypot((b.mean - a.mean) / mean_range, (std::sqrt(b.variance) - std::sqrt(a.variance)) / risk_range);
    };
    while (!ahead.empty()) {
      const ConvexPortfolio& low = done.back();
      auto& [high, between] = ahead.back();
      if (between > 0) {
        ConvexPortfolio middle = solve((high.variance - low.variance) / (high.mean - low.mean) / 2);
        const double share = distance(low, middle) / (distance(low, middle) + distance(middle, high));
        if (middle.mean > low.mean && middle.mean < high.mean && share > least_gap && share < 1 - least_gap) {
          const Index before =
              std::clamp<Index>(std::llround(share * static_cast<double>(between + 1)) - 1, 0, between - 1);
          between -= before + 1;
          ahead.emplace_back(std::move(middle), before);
          continue;
        }
      }
      done.push_back(std::move(high));
      ahead.pop_back();
    }
    return done;
  }

  /// Nothing, if the weights break a limit that was left out or any solution so far fell short of a proof.
  [[nodiscard]] std::optional<Portfolio> proved(ConvexPortfolio found) const {
    constexpr double rounding_residue = 1e-11;
    std::vector<double>& weights = found.weights;
    std::ranges::replace_if(
        weights, [](double weight) { return weight < rounding_residue; }, 0.0);
    const Index held = std::ranges::count_if(weights, [](double weight) { return weight > 0; });
    const auto is_light = [&](double weight) { return weight > 0 && weight < options_.min_weight; };
    if (!is_proved_ || held > options_.max_assets.value_or(held) || std::ranges::any_of(weights, is_light))
      return std::nullopt;
    Portfolio result = eligible_.portfolio_of(weights.data());
    result.optimal = true;
    return result;
  }

 private:
  // Beyond these tolerances, the mean or the variance only breaks ties.
  [[nodiscard]] double least() const { return 1e-12 * solver_.usual_tolerance(); }
  [[nodiscard]] double greatest() const { return 1e12 * solver_.usual_tolerance(); }

  [[nodiscard]] bool is_within_cap(const ConvexPortfolio& found) const {
    constexpr double rounding_margin = 1e-14;
    return !options_.max_risk || std::sqrt(found.variance) <= *options_.max_risk * (1 - rounding_margin) ||
           (std::sqrt(found.variance) <= *options_.max_risk && is_at_an_end_);
  }

  ConvexPortfolio solve(double tolerance) {
    ConvexPortfolio found = solver_.solve(tolerance);
    is_proved_ = is_proved_ && found.is_optimal;
    is_at_an_end_ = tolerance == 0 || tolerance == greatest();
    return found;
  }

  const EligibleAssets& eligible_;
  const PortfolioOptions& options_;
  ActiveSetSolver solver_;
  bool is_proved_ = true;
  bool is_at_an_end_ = false;
};

}  // namespace

std::optional<Portfolio> exact_portfolio(Context& ctx, const EligibleAssets& eligible) {
  if (eligible.options().budget || !is_convex(ctx, eligible.market())) return std::nullopt;
  ExactSearch search(eligible);
  return search.proved(eligible.options().max_risk ? search.boldest() : search.best_objective());
}

std::optional<std::vector<Portfolio>> exact_front(Context& ctx, const EligibleAssets& eligible, Index points) {
  if (eligible.options().budget || !is_convex(ctx, eligible.market())) return std::nullopt;
  ExactSearch search(eligible);
  if (!search.proved(search.safest())) return std::nullopt;
  std::vector<Portfolio> front;
  for (ConvexPortfolio& point : search.front(points)) {
    std::optional<Portfolio> portfolio = search.proved(std::move(point));
    if (!portfolio) return std::nullopt;
    front.push_back(std::move(*portfolio));
  }
  return front;
}

}  // namespace incerta::inline portfolio
