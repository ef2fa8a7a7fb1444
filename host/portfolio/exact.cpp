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

  Portfolio best_objective() {
    return solve(options_.risk_aversion > 0 ? std::min(1 / (2 * options_.risk_aversion), greatest()) : greatest());
  }

  /// Of the least risky portfolios, the one with the best mean.
  Portfolio safest() {
    Portfolio result = solve(least());
    if (!is_within_cap(result)) result = solve(0);
    if (is_within_cap(result)) return result;
    // With the limits that were left out, the least risk may be another.
    if (stands(result)) EligibleAssets::refuse_cap(result.risk);
    is_proved_ = false;
    return result;
  }

  /// The variance grows with the tolerance, so bisection finds the best mean within the cap.
  Portfolio boldest() {
    constexpr double precision = 1e-13;
    Portfolio within = solve(greatest());
    if (is_within_cap(within)) return within;
    within = {};
    for (double low = least(), high = greatest(); high > low * (1 + precision);) {
      const double middle = std::sqrt(low) * std::sqrt(high);
      Portfolio trial = solve(middle);
      (is_within_cap(trial) ? low : high) = middle;
      if (is_within_cap(trial)) within = std::move(trial);
    }
    return within.weights.empty() ? safest() : within;
  }

  /// Each gap is split where the front runs parallel to its chord, and its two parts share its points by their lengths.
  std::vector<Portfolio> front(Index points) {
    constexpr double least_gap = 1e-9;
    std::vector<std::pair<Portfolio, Index>> ahead{{boldest(), points - 2}};
    std::vector<Portfolio> done{safest()};
    const double mean_range = ahead[0].first.mean - done[0].mean;
    const double risk_range = ahead[0].first.risk - done[0].risk;
    if (!(risk_range > least_gap * ahead[0].first.risk && mean_range > 0)) return done;
    const auto distance = [&](const Portfolio& a, const Portfolio& b) {
      return std::hypot((b.mean - a.mean) / mean_range, (b.risk - a.risk) / risk_range);
    };
    while (!ahead.empty()) {
      const Portfolio& low = done.back();
      auto& [high, between] = ahead.back();
      if (between > 0) {
        Portfolio middle = solve((high.risk - low.risk) * (high.risk + low.risk) / (high.mean - low.mean) / 2);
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

  /// Whether the weights meet the limits that were left out, and every solution so far met its conditions.
  [[nodiscard]] bool stands(const Portfolio& found) const {
    const Index held = std::ranges::count_if(found.weights, [](double weight) { return weight > 0; });
    const auto is_light = [&](double weight) { return weight > 0 && weight < options_.min_weight; };
    return is_proved_ && held <= options_.max_assets.value_or(held) && std::ranges::none_of(found.weights, is_light);
  }

 private:
  // Beyond these tolerances, the mean or the variance only breaks ties.
  [[nodiscard]] double least() const { return 1e-12 * solver_.usual_tolerance(); }
  [[nodiscard]] double greatest() const { return 1e12 * solver_.usual_tolerance(); }

  [[nodiscard]] bool is_within_cap(const Portfolio& found) const {
    return found.risk <= options_.max_risk.value_or(found.risk);
  }

  // Under a cap the objective is the mean, which a tiny tolerance may leave to rounding.
  Portfolio solve(double tolerance) {
    constexpr double rounding_residue = 1e-11;
    ConvexPortfolio found = solver_.solve(tolerance);
    is_proved_ = is_proved_ && found.is_optimal;
    std::ranges::replace_if(
        found.weights, [](double weight) { return weight < rounding_residue; }, 0.0);
    Portfolio result = eligible_.portfolio_of(found.weights.data());
    result.optimal = !options_.max_risk || found.mean_is_resolved;
    return result;
  }

  const EligibleAssets& eligible_;
  const PortfolioOptions& options_;
  ActiveSetSolver solver_;
  bool is_proved_ = true;
};

}  // namespace

std::optional<Portfolio> exact_portfolio(Context& ctx, const EligibleAssets& eligible) {
  if (eligible.options().budget || !is_convex(ctx, eligible.market())) return std::nullopt;
  ExactSearch search(eligible);
  const Portfolio best = eligible.options().max_risk ? search.boldest() : search.best_objective();
  return search.stands(best) ? std::optional(best) : std::nullopt;
}

std::optional<std::vector<Portfolio>> exact_front(Context& ctx, const EligibleAssets& eligible, Index points) {
  if (eligible.options().budget || !is_convex(ctx, eligible.market())) return std::nullopt;
  ExactSearch search(eligible);
  if (!search.stands(search.safest())) return std::nullopt;
  const std::vector<Portfolio> front = search.front(points);
  const bool stands = std::ranges::all_of(front, [&](const Portfolio& point) { return search.stands(point); });
  return stands ? std::optional(front) : std::nullopt;
}

}  // namespace incerta::inline portfolio
