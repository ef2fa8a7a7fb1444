// Survivor selection against plain references, with scores that the test makes up through ask and tell.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "tests/support/every_target.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(Survivors);

using Point = std::vector<double>;

// Tells a generation these objectives, and returns the new population's.
std::vector<double> tell_scores(Context& ctx, Population<float>& population, const EvolveOptions& options,
                                std::vector<double>& scores) {
  const Batch<float> batch = ask(ctx, population, options);
  scores.resize(batch.objectives.size());
  copy(ctx, View<const double, 2>(scores.data(), batch.objectives.shape), batch.objectives);
  tell(ctx, population);
  return download(ctx, population.objectives());
}

// One island's values, from the greatest.
std::vector<double> island_of(const std::vector<double>& values, Index island, Index islands) {
  std::vector<double> own;
  for (Index at = island; at < std::ssize(values); at += islands) own.push_back(values[at]);
  std::ranges::sort(own, std::greater());
  return own;
}

// Sizes on both sides of the GPU's change from counting to a radix select, with many ties and with none.
TEST_P(Survivors, AreEachIslandsBestWhateverItsSize) {
  for (const auto& [size, islands] : {std::pair<Index, Index>{70, 3}, {700, 1}, {5003, 1}, {3301, 3}}) {
    for (const double step : {0.25, 1e-13}) {
      const auto scores = [&, count = size](unsigned seed) {
        std::vector<double> values = normals<double>(count, seed);
        for (double& value : values) value = std::round(value / step) * step;
        return values;
      };
      std::vector<double> parents = scores(1);
      std::vector<double> children = scores(2);
      EvolveOptions options{.algorithm = Algorithm::genetic, .survival = Survival::best, .islands = islands};
      Population population(ctx, Reals<float>(4, 0, 1), size);
      tell_scores(ctx, population, options, parents);
      const std::vector<double> best = tell_scores(ctx, population, options, children);
      options.survival = Survival::children;
      options.elites = 5;
      options.migration_interval = 2;
      options.migrants = 2;
      std::vector<double> poor(size, -100);
      const std::vector<double> next = tell_scores(ctx, population, options, poor);
      for (Index island = 0; island < islands; ++island) {
        std::vector<double> pool = island_of(parents, island, islands);
        const std::size_t room = pool.size();
        std::ranges::copy(island_of(children, island, islands), std::back_inserter(pool));
        std::ranges::sort(pool, std::greater());
        pool.resize(room);
        EXPECT_TRUE(island_of(best, island, islands) == pool) << size << " " << island;
        for (Index elite = 0; elite < 5; ++elite) EXPECT_EQ(next[elite * islands + island], pool[elite]);
        pool.resize(5);
        const std::vector<double> sent = island_of(best, (island + islands - 1) % islands, islands);
        if (islands > 1) pool.insert(pool.end(), sent.begin(), sent.begin() + 2);
        pool.resize(room, -100);
        EXPECT_TRUE(island_of(next, island, islands) == island_of(pool, 0, 1)) << size << " " << island;
      }
    }
  }
}

std::vector<double> crowding_of(const std::vector<Point>& front, const Point& ranges) {
  std::vector<double> distances(front.size());
  std::vector<std::size_t> order(front.size());
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t k = 0; k < ranges.size(); ++k) {
    std::ranges::sort(order, {}, [&](std::size_t i) { return front[i][k]; });
    distances[order.front()] = INFINITY;
    distances[order.back()] = INFINITY;
    for (std::size_t i = 1; i + 1 < order.size(); ++i)
      distances[order[i]] += (front[order[i + 1]][k] - front[order[i - 1]][k]) / ranges[k];
  }
  return distances;
}

// NSGA-II's survivors by the definition, among points without ties.
std::set<Point> best_fronts(std::vector<Point> pool, std::size_t room) {
  std::set<Point> kept;
  while (kept.size() < room) {
    std::vector<Point> front;
    std::ranges::copy_if(pool, std::back_inserter(front), [&](const Point& own) {
      return std::ranges::none_of(pool,
                                  [&](const Point& other) { return std::ranges::equal(other, own, std::less()); });
    });
    std::erase_if(pool, [&](const Point& own) { return std::ranges::count(front, own) > 0; });
    Point ranges;
    for (std::size_t k = 0; k < front[0].size(); ++k) {
      const auto [least, greatest] = std::ranges::minmax(front, {}, [&](const Point& own) { return own[k]; });
      ranges.push_back(greatest[k] - least[k]);
    }
    while (kept.size() + front.size() > room) {
      const std::vector<double> distances = crowding_of(front, ranges);
      front.erase(front.begin() + (std::ranges::min_element(distances) - distances.begin()));
    }
    kept.insert(front.begin(), front.end());
  }
  return kept;
}

TEST_P(Survivors, OfSeveralObjectivesAreTheBestFrontsThinnedOneAtATime) {
  for (const auto& [size, width, islands] : {std::tuple<Index, Index, Index>{75, 2, 1}, {91, 3, 2}, {290, 2, 1}}) {
    // The last objective is nearly the negated sum of the others, so there are a few large fronts.
    const auto scores = [count = size, goals = width](unsigned seed) {
      std::vector<double> values = normals<double>(count * goals, seed);
      for (auto row = values.begin(); row != values.end(); row += goals)
        row[goals - 1] = row[goals - 1] / static_cast<double>(2 * count) - std::accumulate(row, row + goals - 1, 0.0);
      return values;
    };
    const auto points_of = [goals = width, count = islands](const std::vector<double>& values, Index island) {
      std::vector<Point> points;
      for (Index at = island * goals; at < std::ssize(values); at += count * goals)
        points.emplace_back(values.begin() + at, values.begin() + at + goals);
      return points;
    };
    std::vector<double> parents = scores(3);
    std::vector<double> children = scores(4);
    const EvolveOptions options{.goals = std::vector(width, Goal::minimize), .islands = islands};
    Population population(ctx, Reals<float>(3, 0, 1), size);
    tell_scores(ctx, population, options, parents);
    const std::vector<double> survivors = tell_scores(ctx, population, options, children);
    for (Index island = 0; island < islands; ++island) {
      std::vector<Point> pool = points_of(parents, island);
      std::ranges::copy(points_of(children, island), std::back_inserter(pool));
      const std::vector<Point> got = points_of(survivors, island);
      EXPECT_TRUE(std::set(got.begin(), got.end()) == best_fronts(pool, got.size())) << size << " " << island;
    }
  }
}

}  // namespace
}  // namespace incerta::test
