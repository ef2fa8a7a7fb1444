#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/knapsack/binary_items.hpp"
#include "tests/support/every_target.hpp"
#include "tests/support/property.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(Knapsacks);

// The textbook table, a unit of an item at a time.
Index best_by_table(const Knapsack& knapsack) {
  std::vector<Index> best(knapsack.capacities[0] + 1);
  for (std::size_t item = 0; item < knapsack.values.size(); ++item) {
    const Index weight = knapsack.weights[item];
    const Index count = std::min(knapsack.counts[item], weight > 0 ? knapsack.capacities[0] / weight : INT64_MAX);
    for (Index unit = 0; unit < count; ++unit) {
      for (Index room = knapsack.capacities[0]; room >= weight; --room)
        best[room] = std::max(best[room], best[room - weight] + knapsack.values[item]);
    }
  }
  return best.back();
}

void expect_valid(const Knapsack& knapsack, const KnapsackResult& result) {
  const std::vector<Index>& counts = result.counts;
  EXPECT_EQ(std::inner_product(counts.begin(), counts.end(), knapsack.values.begin(), Index{0}), result.value);
  for (std::size_t k = 0; k < knapsack.capacities.size(); ++k)
    EXPECT_LE(std::inner_product(counts.begin(), counts.end(), &knapsack.weights[k * counts.size()], Index{0}),
              knapsack.capacities[k]);
  for (std::size_t item = 0; item < counts.size(); ++item)
    EXPECT_TRUE(counts[item] >= 0 && counts[item] <= knapsack.counts[item]);
}

// Values are unrelated to weights, or follow them from above or below, or equal them.
Knapsack any_knapsack(Index items, Index capacities, Index most_count) {
  RandomStream random(any_seed(), 0);
  const Index kind = any_between(0, 3);
  const Index scale = any_between(0, 1) == 0 ? 1 : 1'000'000'000'039;
  Knapsack knapsack;
  for (Index at = 0; at < items * capacities; ++at) knapsack.weights.push_back(random.below(60));
  for (Index item = 0; item < items; ++item) {
    const Index weight = knapsack.weights[item];
    knapsack.values.push_back(scale * (kind == 0 ? Index{random.below(100)} - 5 : weight + 7 * (kind - 2)) +
                              (scale > 1 ? random.below(9) : 0));
    knapsack.counts.push_back(most_count > 1 && weight > 0 && random.below(30) == 0 ? Knapsack::unbounded
                                                                                    : random.below(most_count + 1));
  }
  for (Index k = 0; k < capacities; ++k) knapsack.capacities.push_back(any_between(0, 15 * items));
  return knapsack;
}

TEST_P(Knapsacks, ExactAnswersMatchTheTable) {
  for_generated_cases([&] {
    const Knapsack knapsack = any_knapsack(any_between(1, 250), 1, any_between(1, 5));
    const KnapsackResult result = solve_knapsack(ctx, knapsack);
    expect_valid(knapsack, result);
    EXPECT_EQ(result.value, best_by_table(knapsack));
    EXPECT_TRUE(result.optimal && result.upper_bound == result.value);
  });
}

TEST_P(Knapsacks, EvolutionFitsEveryCapacityAndItsBoundHolds) {
  for_generated_cases([&] {
    const Index items = any_between(1, 11);
    const Knapsack knapsack = any_knapsack(items, any_between(1, 4), 1);
    Index best = 0;
    for (Index choice = 0; choice < 1 << items; ++choice) {
      std::vector<Index> counts(items);
      for (Index item = 0; item < items; ++item) counts[item] = choice >> item & knapsack.counts[item];
      const auto sum = [&](const Index* row) {
        return std::inner_product(counts.begin(), counts.end(), row, Index{0});
      };
      bool fits = true;
      for (std::size_t k = 0; k < knapsack.capacities.size(); ++k)
        fits = fits && sum(&knapsack.weights[k * items]) <= knapsack.capacities[k];
      if (fits) best = std::max(best, sum(knapsack.values.data()));
    }
    for (const Overweight rule : {Overweight::repair, Overweight::zero}) {
      const KnapsackResult result = solve_knapsack(
          ctx, knapsack, {.method = KnapsackMethod::genetic, .overweight = rule, .evaluations = brief() ? 150 : 3000});
      expect_valid(knapsack, result);
      EXPECT_GE(result.upper_bound, best);
      EXPECT_EQ(result.optimal, result.value == result.upper_bound);
      EXPECT_TRUE(result.value == best || brief()) << result.value << " is not " << best;
    }
  });
}

// Amounts that fit and prices that are worth as much prove each other optimal.
TEST_P(Knapsacks, FractionalAnswersHaveTheirCertificate) {
  const FractionalKnapsack textbook = solve_fractional({{60, 100, 120}, {10, 20, 30}, {50}});
  expect_close(textbook.amounts, {1, 1, 2.0 / 3}, 1e-12);
  expect_close({textbook.value, textbook.prices[0]}, {240, 4}, 1e-12);
  for_generated_cases([&] {
    const Index items = any_between(1, 60);
    const Knapsack knapsack = any_knapsack(items, any_between(1, 8), 3);
    const auto [amounts, value, prices, optimal] = solve_fractional(knapsack);
    EXPECT_TRUE(optimal);
    std::vector<double> profits = as_doubles(knapsack.values);
    double dual = 0;
    for (std::size_t k = 0; k < prices.size(); ++k) {
      const Index* weights = &knapsack.weights[k * items];
      EXPECT_LE(std::inner_product(amounts.begin(), amounts.end(), weights, 0.0),
                static_cast<double>(knapsack.capacities[k]) + 1e-8);
      dual += prices[k] * static_cast<double>(knapsack.capacities[k]);
      for (Index item = 0; item < items; ++item) profits[item] -= prices[k] * static_cast<double>(weights[item]);
    }
    for (Index item = 0; item < items; ++item)
      dual += std::max(0.0, profits[item]) * static_cast<double>(std::min<Index>(knapsack.counts[item], 1000));
    EXPECT_NEAR(value, dual, 1e-8 * (1 + dual + static_cast<double>(std::abs(std::ranges::max(knapsack.values)))));
  });
}

TEST(Simplex, SaysWhenItStopsShort) {
  const BinaryItems items{.values = {3, 2}, .weights = {2, 1, 1, 2}, .capacities = {2, 2}};
  const FractionalKnapsack finished = solve_relaxation(items, {1, 1});
  EXPECT_TRUE(finished.optimal);
  EXPECT_NEAR(finished.value, 10.0 / 3, 1e-12);
  EXPECT_FALSE(solve_relaxation(items, {1, 1}, 0).optimal);
}

TEST_P(Knapsacks, AStoppedSearchIsNotCalledOptimalAndBadItemsAreNamed) {
  Knapsack hard{.values = {}, .weights = {}, .capacities = {Index{20} << 40}, .counts = std::vector<Index>(60, 1)};
  for (const double z : normals<double>(60, 1)) hard.values.push_back(static_cast<Index>(0x1p40 * (1 + z / 9)));
  hard.weights = hard.values;
  const KnapsackResult result = solve_knapsack(
      ctx, hard, {.method = KnapsackMethod::exact, .progress = [](const KnapsackProgress&) { return false; }});
  expect_valid(hard, result);
  EXPECT_TRUE(!result.optimal && result.upper_bound > result.value);
  EXPECT_THAT(error_of([&] { solve_knapsack(ctx, {{1, 1}, {1, -1}, {5}}); }), HasSubstr("negative at item 1"));
  const Knapsack limitless{.values = {1}, .weights = {0}, .capacities = {5}, .counts = {Knapsack::unbounded}};
  EXPECT_THAT(error_of([&] { solve_knapsack(ctx, limitless); }), HasSubstr("no limit"));
  const Knapsack overflowing{.values = {Index{1} << 61}, .weights = {1}, .capacities = {5}, .counts = {5}};
  EXPECT_THAT(error_of([&] { solve_knapsack(ctx, overflowing); }), HasSubstr("2^62"));
}

}  // namespace
}  // namespace incerta::test
