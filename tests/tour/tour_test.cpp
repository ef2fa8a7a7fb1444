#include <algorithm>
#include <cmath>
#include <set>

#include "tests/support/every_target.hpp"
#include "tests/support/property.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(Tours);

double length_of(const std::vector<Item>& tour, const std::vector<double>& places) {
  double sum = 0;
  for (std::size_t i = 0; i < tour.size(); ++i) {
    const std::size_t a = tour[i];
    const std::size_t b = tour[(i + 1) % tour.size()];
    sum += std::hypot(places[2 * a] - places[2 * b], places[2 * a + 1] - places[2 * b + 1]);
  }
  return sum;
}

std::set<std::pair<Item, Item>> edges_of(const Item* tour, Index cities) {
  std::set<std::pair<Item, Item>> edges;
  for (Index i = 0; i < cities; ++i) edges.insert(std::minmax(tour[i], tour[(i + 1) % cities]));
  return edges;
}

// Up to eleven cities are all each other's neighbours, so no reversal at all may help.
TEST_P(Tours, LocalSearchLeavesNoCrossingAndGivesTheLengthOnGeneratedCities) {
  for_generated_cases([&] {
    const Index cities = any_between(1, 11);
    const std::vector<double> places = normals<double>(2 * cities, any_seed());
    Population population(ctx, Permutations{cities}, 1, any_seed());
    const double before = length_of(get(population.genomes()), places);
    const auto result = evolve(ctx, nullptr, population, {.generations = 0, .goal = Goal::minimize},
                               TourSearch(ctx, view(places, {cities, 2})));
    EXPECT_NEAR(result.fitness, length_of(result.best, places), 1e-12);
    EXPECT_LE(result.fitness, before + 1e-12);
    const auto side = [&](Item a, Item b, Item c) {
      const auto offset = [&](Item to, std::size_t axis) {
        return places[2 * std::size_t{to} + axis] - places[2 * std::size_t{a} + axis];
      };
      return offset(b, 0) * offset(c, 1) - offset(b, 1) * offset(c, 0);
    };
    for (const auto& [a, b] : edges_of(result.best.data(), cities)) {
      for (const auto& [c, d] : edges_of(result.best.data(), cities))
        EXPECT_FALSE(side(a, b, c) * side(a, b, d) < -1e-12 && side(c, d, a) * side(c, d, b) < -1e-12);
    }
  });
}

// A grid with an even side has a tour of unit steps.
TEST_P(Tours, EvolutionFindsTheShortestTourOfAGrid) {
  const Index side = thorough() ? 14 : 6;
  const Index cities = side * side;
  std::vector<double> places;
  std::vector<double> matrix(cities * cities);
  for (Index row = 0; row < side; ++row) {
    for (Index column = 0; column < side; ++column)
      places.insert(places.end(), {static_cast<double>(row), static_cast<double>(column)});
  }
  for (Index at = 0; at < cities * cities; ++at)
    matrix[at] = length_of({static_cast<Item>(at / cities), static_cast<Item>(at % cities)}, places) / 2;
  for (const TourSearch& search : {TourSearch(ctx, view(places, {cities, 2})),
                                   TourSearch(ctx, view(matrix, {cities, cities}), Distances::matrix)}) {
    Population population(ctx, Permutations{cities}, 20);
    const auto result = evolve(
        ctx, nullptr, population,
        {.good_enough = static_cast<double>(cities), .goal = Goal::minimize, .crossover = Crossover::edge}, search);
    EXPECT_EQ(length_of(result.best, places), cities);
  }
}

TEST_P(Tours, EdgeCrossoverMakesToursOfNearlyOnlyItsParentsEdges) {
  constexpr Index cities = 60;
  const EvolveOptions options{.crossover = Crossover::edge};
  Index own = 0;
  Index others = 0;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Population population(ctx, Permutations{cities}, 2, seed);
    const std::vector<double> scores(2, 1);
    copy(ctx, view(scores), ask(ctx, population, options).fitness);
    tell(ctx, population);
    const std::vector<Item> parents = get(population.genomes());
    std::vector<Item> child = get(ask(ctx, population, options).genomes.slice(0, 0, 1));
    for (const auto& edge : edges_of(child.data(), cities)) {
      const bool is_own = edges_of(parents.data(), cities).contains(edge);
      own += is_own ? 1 : 0;
      others += !is_own && edges_of(&parents[cities], cities).contains(edge) ? 1 : 0;
    }
    EXPECT_EQ(std::set(child.begin(), child.end()).size(), cities);
  }
  EXPECT_GT(own, others);
  EXPECT_GT(others, 10);
  EXPECT_GT(own + others, 10 * (cities - 2));
}

TEST_P(Tours, NameWhatIsWrong) {
  const std::vector<double> values{0, 1, 2, 0};
  const std::vector<double> gap{0, 1, NAN, 0};
  EXPECT_THAT(error_of([&] { TourSearch(ctx, view(values, {2, 2}), Distances::matrix); }), HasSubstr("both ways"));
  EXPECT_THAT(error_of([&] { TourSearch(ctx, view(gap, {2, 2})); }), HasSubstr("city 1, column 0"));
  EXPECT_THAT(error_of([&] { TourSearch(ctx, view(values, {1, 4})); }), HasSubstr("two coordinates"));
  EXPECT_THAT(error_of([&] {
                evolve(ctx, nullptr, Permutations{3}, {}, TourSearch(ctx, view(values, {2, 2})));
              }),
              HasSubstr("a gene for each city"));
}

}  // namespace
}  // namespace incerta::test
