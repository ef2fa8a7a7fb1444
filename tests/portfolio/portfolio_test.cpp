#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/every_target.hpp"
#include "tests/support/property.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(Portfolios);

// One common factor, and noise of each asset's own.
Market factor_market(Index assets, unsigned seed) {
  RandomStream random(seed, 0);
  Market market;
  std::vector<double> loadings(assets);
  for (double& loading : loadings) {
    loading = 0.1 * random.uniform();
    market.means.push_back(0.02 * random.uniform());
    market.prices.push_back(std::round(500 + 4000 * random.uniform()) / 100);
  }
  for (Index at = 0; at < assets * assets; ++at)
    market.covariance.push_back(loadings[at / assets] * loadings[at % assets] +
                                (at / assets == at % assets ? 0.01 * random.uniform() : 0));
  return market;
}

double objective_of(const Market& market, const std::vector<double>& x, double aversion) {
  double sum = std::inner_product(x.begin(), x.end(), market.means.begin(), 0.0);
  for (std::size_t at = 0; at < market.covariance.size(); ++at)
    sum -= aversion * x[at / x.size()] * x[at % x.size()] * market.covariance[at];
  return sum;
}

// Two independent assets: a share x of the second has mean 0.01 + 0.02x and variance 0.01(1 - x)^2 + 0.04x^2.
const Market two_assets{{0.01, 0.03}, {0.01, 0, 0, 0.04}};

TEST_P(Portfolios, TwoAssetsMatchTheirClosedForms) {
  EXPECT_NEAR(choose_portfolio(ctx, two_assets, {.risk_aversion = 1, .evaluations = 64}).weights[1], 0.4, 1e-8);
  const Portfolio capped = choose_portfolio(ctx, two_assets, {.max_risk = 0.1, .evaluations = 64});
  EXPECT_NEAR(capped.weights[1], 0.4, 1e-6);
  EXPECT_LE(capped.risk, 0.1);
  const std::vector<Portfolio> front = efficient_front(ctx, two_assets, {.evaluations = 400}, 20);
  EXPECT_GE(front.size(), 15);
  EXPECT_NEAR(front.front().weights[1], 0.2, 1e-4);
  EXPECT_EQ(front.back().weights[1], 1);
  for (const Portfolio& own : front)
    EXPECT_NEAR(own.risk, std::hypot(0.1 * own.weights[0], 0.2 * own.weights[1]), 1e-12);
}

// For a concave objective, no portfolio gains more than the best corner does along the gradient. With fewer periods
// than assets, a copied asset and a riskless one, the covariance is singular.
TEST_P(Portfolios, AConvexProblemIsSolvedToItsDualBoundOnGeneratedMarkets) {
  for_generated_cases([&] {
    const Index assets = any_between(4, 45);
    const Index periods = any_between(2, 60);
    std::vector<double> returns = normals<double>(periods * assets, any_seed(), 0.02);
    for (Index t = 0; t < periods; ++t) {
      returns[t * assets] = periods % 2 == 0 ? 0.001 : returns[t * assets];
      returns[t * assets + 1] = returns[t * assets + 2];
    }
    const Market market = estimate_market(view(returns, {periods, assets}));
    const Index fewest = any_between(1, 4);
    const PortfolioOptions options{.risk_aversion = std::pow(10.0, any_between(-1, 4)),
                                   .max_weight = 1 / static_cast<double>(fewest)};
    const Portfolio found = choose_portfolio(ctx, market, options);
    EXPECT_TRUE(found.optimal);
    EXPECT_NEAR(std::reduce(found.weights.begin(), found.weights.end()), 1, 1e-10);
    EXPECT_TRUE(std::ranges::min(found.weights) >= 0 && std::ranges::max(found.weights) <= options.max_weight);
    std::vector<double> gradient = market.means;
    for (Index at = 0; at < assets * assets; ++at)
      gradient[at / assets] -= 2 * options.risk_aversion * market.covariance[at] * found.weights[at % assets];
    const double own = std::inner_product(gradient.begin(), gradient.end(), found.weights.begin(), 0.0);
    std::ranges::sort(gradient, std::greater());
    EXPECT_LT(std::reduce(gradient.begin(), gradient.begin() + fewest) * options.max_weight - own, 1e-9);
    const Portfolio capped =
        choose_portfolio(ctx, market, {.max_risk = found.risk + 1e-7, .max_weight = options.max_weight});
    EXPECT_TRUE(capped.optimal && capped.risk <= found.risk + 1e-7 && capped.mean >= found.mean - 1e-9);
  });
}

TEST_P(Portfolios, NoRiskAtAllIsTheBestOfTheConstantAssets) {
  constexpr Index periods = 7;
  std::vector<double> returns = normals<double>(periods * 5, 2, 0.02);
  for (Index t = 0; t < periods; ++t) std::ranges::copy(std::vector{0.0013, 0.00149, 0.00148}, &returns[t * 5]);
  const Portfolio found = choose_portfolio(ctx, estimate_market(view(returns, {periods, 5})), {.max_risk = 0});
  EXPECT_TRUE(found.optimal && found.risk == 0);
  EXPECT_NEAR(found.weights[1], 1, 1e-10);
}

TEST_P(Portfolios, NothingIsCalledOptimalWithoutAProof) {
  // Each pair of these correlations is possible, but not all three.
  const Market indefinite{{3, 0, 0}, {1, 0.9, 0.9, 0.9, 1, -0.9, 0.9, -0.9, 1}};
  EXPECT_FALSE(choose_portfolio(ctx, indefinite, {.evaluations = 64}).optimal);
  EXPECT_FALSE(choose_portfolio(ctx, two_assets, {.max_assets = 1, .evaluations = 64}).optimal);
  EXPECT_TRUE(choose_portfolio(ctx, two_assets, {.min_weight = 0.3}).optimal);
}

TEST_P(Portfolios, AFrontWithinLimitsOnHoldingsIsFoundBySearch) {
  const std::vector<Portfolio> front = efficient_front(ctx, two_assets, {.min_weight = 0.3, .evaluations = 400}, 20);
  EXPECT_GE(front.size(), 10);
  EXPECT_NEAR(front.front().weights[1], 0.3, 1e-9);
  EXPECT_EQ(front.back().weights[1], 1);
  EXPECT_FALSE(front.front().optimal);
}

TEST_P(Portfolios, TheBestPairIsThatOfEnumeration) {
  constexpr Index assets = 12;
  const Market market = factor_market(assets, 1);
  double best = -1;
  for (Index pair = 0; pair < assets * assets; ++pair) {
    for (int share = 30; share <= 70; ++share) {
      std::vector<double> x(assets);
      x[pair / assets] += share / 100.0;
      x[pair % assets] += 1 - share / 100.0;
      best = std::max(best, objective_of(market, x, 8));
    }
  }
  const PortfolioOptions options{.risk_aversion = 8, .max_assets = 2, .min_weight = 0.3, .evaluations = 1000};
  const Portfolio found = choose_portfolio(ctx, market, options);
  EXPECT_TRUE(found.objective >= best && found.objective < best + 1e-5) << found.objective << " " << best;
  Context alone = make_context({.threads = 1});
  EXPECT_EQ(choose_portfolio(alone, market, options).weights, found.weights);
}

TEST_P(Portfolios, ACapOnRiskDoesNotUndoTheChoiceOfAssets) {
  if (brief()) GTEST_SKIP() << "it takes minutes there";
  for (const unsigned seed : {1, 2, 3, 4, 5, 6}) {
    const Market market = factor_market(7, seed);
    const double cap =
        1.15 *
        std::sqrt(
            -choose_portfolio(ctx, market, {.risk_aversion = 1e6, .max_assets = 3, .evaluations = 500}).objective /
            1e6);
    double best = 0;
    for (Index at = 0; at < 7 * 7 * 7 * 21 * 21; ++at) {
      const auto first = static_cast<double>(at / 343 % 21) / 20;
      const auto second = std::floor(static_cast<double>(at) / (343 * 21)) / 20;
      if (first + second > 1 || at % 7 <= at / 7 % 7 || at / 7 % 7 <= at / 49 % 7) continue;
      std::vector<double> x(7);
      x[at % 7] = first;
      x[at / 7 % 7] = second;
      x[at / 49 % 7] = 1 - first - second;
      if (objective_of(market, x, 0) - objective_of(market, x, 1) <= cap * cap)
        best = std::max(best, objective_of(market, x, 0));
    }
    EXPECT_GT(best, 0);
    EXPECT_GE(choose_portfolio(ctx, market, {.max_risk = cap, .max_assets = 3, .evaluations = 1500}).mean,
              best * (1 - 1e-6));
  }
}

TEST_P(Portfolios, EveryAnswerMeetsEveryLimitOnGeneratedCases) {
  for_generated_cases([&] {
    const Index assets = any_between(5, 20);
    const Market market = factor_market(assets, any_seed());
    const Index most = any_between(3, assets);
    const PortfolioOptions options{.max_assets = most,
                                   .min_weight = 0.05 * static_cast<double>(any_between(0, 4)),
                                   .max_weight = any_between(0, 1) == 0 ? 1.0 / 3 : 1,
                                   .budget = any_between(0, 1) == 0 ? std::optional(2000.0) : std::nullopt,
                                   .evaluations = 48,
                                   .seed = any_seed()};
    const Portfolio found = choose_portfolio(ctx, market, options);
    const Index held = assets - std::ranges::count(found.weights, 0);
    EXPECT_LE(held, most);
    EXPECT_NEAR(found.objective, objective_of(market, found.weights, 1), 1e-14);
    EXPECT_NEAR(std::reduce(found.weights.begin(), found.weights.end()) + found.cash / 2000, 1, 1e-12);
    for (Index i = 0; i < assets; ++i) {
      const double weight = found.weights[i];
      EXPECT_TRUE(weight == 0 || (weight >= options.min_weight - 1e-12 && weight <= options.max_weight + 1e-12))
          << weight;
      if (!options.budget) continue;
      EXPECT_NEAR(static_cast<double>(found.shares[i]) * market.prices[i], 2000 * weight, 1e-9);
      EXPECT_TRUE(weight == 0 || found.cash < market.prices[i] ||
                  weight + market.prices[i] / 2000 > options.max_weight);
    }
  });
}

TEST_P(Portfolios, ImpossibleLimitsAreRefusedWithTheReason) {
  const auto refusal = [&](const PortfolioOptions& options) {
    return error_of([&] { choose_portfolio(ctx, factor_market(6, 2), options); });
  };
  EXPECT_THAT(refusal({.max_assets = 3, .max_weight = 0.25}),
              HasSubstr("at least 4 holdings, but max_assets allows only 3"));
  EXPECT_THAT(refusal({.min_weight = 0.4, .max_weight = 0.45}), HasSubstr("min_weight allows only 2"));
  EXPECT_THAT(refusal({.max_weight = 0.1}), HasSubstr("there are only 6"));
  EXPECT_THAT(refusal({.budget = 100, .lot = 100}), HasSubstr("no asset can be bought"));
  EXPECT_THAT(error_of([&] { choose_portfolio(ctx, two_assets, {.max_risk = 0.05, .evaluations = 64}); }),
              HasSubstr("0.0894427"));
  EXPECT_THAT(error_of([&] { choose_portfolio(ctx, {{0, 0}, {1, 2, 2, 1}}); }), HasSubstr("correlations from -1 to 1"));
}

}  // namespace
}  // namespace incerta::test
