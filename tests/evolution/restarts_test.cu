// CMA-ES, restarts, and the search that shares its generations.

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>

#include "host/evolution/population.hpp"
#include "tests/evolution/fitnesses.cuh"
#include "tests/support/every_target.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(Restarts);

// Each partial sum of the genes is ten times as steep as the last, so no gene acts alone.
struct SkewedEllipsoid {
  template <class Real>
  INCERTA_HOST_DEVICE double operator()(Row<Real> x) const {
    double partial = 0;
    double sum = 0;
    for (int i = x.size - 1; i >= 0; --i) {
      partial += x[i] - 1.0;
      sum = sum / 100 + partial * partial;
    }
    return sum;
  }
};

struct WeightedDistance {
  template <class Gene>
  INCERTA_HOST_DEVICE double operator()(Row<Gene> x) const {
    double sum = 0;
    for (int i = 0; i < x.size; ++i) sum += (i + 1.0) * (x[i] - 3.0 * (i % 3 - 1)) * (x[i] - 3.0 * (i % 3 - 1));
    return sum;
  }
};

struct Eggholder {
  INCERTA_HOST_DEVICE double operator()(Row<double> p) const {
    const double y = p[1] + 47;
    return -y * std::sin(std::sqrt(std::fabs(p[0] / 2 + y))) - p[0] * std::sin(std::sqrt(std::fabs(p[0] - y)));
  }
};

// The least x^2 + y^2 with x + 2y >= 5 is 5, at (1, 2).
struct NearestOfHalfPlane {
  INCERTA_HOST_DEVICE Evaluation<> operator()(Row<double> x) const {
    return {{x[0] * x[0] + x[1] * x[1]}, 5 - x[0] - 2 * x[1]};
  }
};

struct OfEachKind {
  INCERTA_HOST_DEVICE double operator()(Row<double> x) const {
    return std::pow(std::log10(x[0]) + 3, 2) + std::pow(x[1] - 17.2, 2) + (x[2] == 2 ? 0 : 1) + x[3];
  }
};

EvolveOptions by_cma_es(Index evaluations, double good_enough) {
  return {.evaluations = evaluations,
          .good_enough = good_enough,
          .goal = Goal::minimize,
          .algorithm = Algorithm::cma_es,
          .restarts = false};
}

// Without a covariance, a condition number of a million would take millions of evaluations.
TEST_P(Restarts, CmaEsLearnsACovariance) {
  EXPECT_LE(evolve(ctx, per_row(SkewedEllipsoid{}), Reals<double>(4, -5, 5), by_cma_es(2500, 1e-12)).fitness, 1e-12);
  if (brief()) return;
  EXPECT_LE(evolve(ctx, per_row(SkewedEllipsoid{}), Reals<double>(2, -1e30, 1e30), by_cma_es(9000, 1e-12)).fitness,
            1e-12);
  EXPECT_LE(evolve(ctx, per_row(SkewedEllipsoid{}), Reals<float>(4, -5, 5), by_cma_es(2000, 1e-8)).fitness, 1e-8);
  EXPECT_LE(evolve(ctx, per_row(WeightedDistance{}), Reals<double>(37, -5, 5), by_cma_es(15'000, 1e-8)).fitness, 1e-8);
  Population large(ctx, Reals<double>(4, -5, 5), 1501, 1);
  EXPECT_LE(evolve(ctx, per_row(SkewedEllipsoid{}), large, by_cma_es(60 * 1501, 1e-12)).fitness, 1e-12);
}

TEST_P(Restarts, TheDiagonalFormTakesHundredsOfGenes) {
  EvolveOptions options = by_cma_es(2500, 1e-8);
  options.algorithm = Algorithm::diagonal_cma_es;
  EXPECT_LE(evolve(ctx, per_row(WeightedDistance{}), Reals<double>(7, -5, 5), options).fitness, 1e-8);
  if (!thorough()) return;
  EXPECT_LE(evolve(ctx, per_row(WeightedDistance{}), Reals<double>(300, -5, 5), by_cma_es(60'000, 1e-6)).fitness, 1e-6);
}

// The next step's samples scatter about the weighted mean of the better half of the last, with Hansen's weights.
TEST_P(Restarts, TheMeanIsTheWeightedMeanOfTheBetterHalf) {
  constexpr Index size = 200;
  constexpr Index genes = 2;
  const EvolveOptions options{.goal = Goal::minimize, .algorithm = Algorithm::cma_es};
  std::vector<double> start = normals<double>(size * genes, 1);
  Population<double> population(ctx, {genes, -1000, 1000}, put(start, {size, genes}));
  per_row(SquaredLength{})(ctx, ask(ctx, population, options));
  tell(ctx, population);
  const Batch<double> step = ask(ctx, population, options);
  per_row(SquaredLength{})(ctx, step);
  const std::vector<double> samples = get(step.genomes);
  const std::vector<double> fitness = get(step.fitness);
  tell(ctx, population);
  std::vector<Index> order(fitness.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index i) { return fitness[i]; });
  const Index count = std::ssize(order);
  ASSERT_EQ(count, 6);
  std::vector<double> want(genes);
  double total = 0;
  for (Index rank = 0; rank < count / 2; ++rank) {
    const double weight = std::log(3.5) - std::log(static_cast<double>(rank + 1));
    total += weight;
    for (Index gene = 0; gene < genes; ++gene) want[gene] += weight * samples[order[rank] * genes + gene];
  }
  for (double& value : want) value /= total;
  expect_close(get(View<const double>(population.state().cma_distribution().mean(), {genes}, ctx.device())), want,
               1e-12);
}

TEST_P(Restarts, CmaEsMeetsBoundsConstraintsAndEachKindOfGene) {
  const auto bounded = evolve(ctx, per_row(WeightedDistance{}), Reals<double>(3, -2, 2), by_cma_es(2000, 4 + 1e-12));
  EXPECT_THAT(bounded.best, testing::ElementsAre(-2, testing::DoubleNear(0, 1e-6), 2));
  const auto tied = evolve(ctx, per_row(NearestOfHalfPlane{}), Reals<double>(2, -9, 9), by_cma_es(3000, 5 + 1e-6));
  EXPECT_EQ(tied.violation, 0);
  EXPECT_NEAR(tied.fitness, 5, 1e-6);
  const auto mixed = evolve(ctx, per_row(OfEachKind{}), Mixed().log_real(1e-8, 1).integer(1, 99).category(5).real(7, 7),
                            by_cma_es(3000, 7.04 + 1e-10));
  EXPECT_THAT(mixed.best, testing::ElementsAre(testing::DoubleNear(1e-3, 1e-7), 17, 2, 7));
  EXPECT_EQ(evolve(ctx, per_row(WeightedDistance{}), Integers(5, -500, 500), by_cma_es(3000, 0)).fitness, 0);
  EXPECT_THAT(error_of([&] { evolve(ctx, per_row(Ones{}), Bits{9}, by_cma_es(100, 0)); }), HasSubstr("CMA-ES is for"));
  EXPECT_THAT(error_of([&] {
                evolve(ctx, per_row(Eggholder{}), Reals<double>(2, 0, 1),
                       {.algorithm = Algorithm::cma_es, .elites = 1});
              }),
              HasSubstr("CMA-ES has no"));
}

TEST_P(Restarts, EveryAlgorithmGoesOnToEggholdersOptimum) {
  if (brief()) GTEST_SKIP() << "it takes minutes there";
  for (const Algorithm algorithm :
       {Algorithm::automatic, Algorithm::cma_es, Algorithm::differential, Algorithm::genetic}) {
    for (const std::uint64_t seed : {0, 1, 2}) {
      const auto result = evolve(ctx, per_row(Eggholder{}), Reals<double>(2, -512, 512),
                                 {.evaluations = 2'000'000,
                                  .good_enough = -959.6406,
                                  .goal = Goal::minimize,
                                  .algorithm = algorithm,
                                  .seed = seed});
      EXPECT_EQ(result.stopped_by, Stop::good_enough) << static_cast<int>(algorithm) << " " << seed;
    }
  }
}

TEST_P(Restarts, AConvergedPopulationIsDrawnAgainUnlessAskedNotTo) {
  const auto worst_late_mean = [&](bool restarts) {
    Population population(ctx, Integers(2, -50, 50), 12, 1);
    const auto result = evolve(ctx, per_row(SquaredLength{}), population,
                               {.generations = 160,
                                .goal = Goal::minimize,
                                .algorithm = Algorithm::differential,
                                .restarts = restarts,
                                .history = true});
    EXPECT_EQ(result.fitness, 0);
    return std::ranges::max(std::span(result.history).last(100), {}, &EvolveProgress::mean).mean;
  };
  EXPECT_GT(worst_late_mean(true), 500);
  EXPECT_LT(worst_late_mean(false), 5);
}

// The plateaus end runs early, so both algorithms restart within a few generations.
struct Terraces {
  INCERTA_HOST_DEVICE double operator()(Row<double> x) const { return std::floor(SquaredLength{}(x)); }
};

TEST_P(Restarts, ASearchMayBeSavedAfterAnyStep) {
  const std::string path = testing::TempDir() + "incerta-" + std::to_string(getpid()) + ".checkpoint";
  const Reals<double> space(2, -5, 5);
  const EvolveOptions options{.generations = brief() ? 40 : 120, .goal = Goal::minimize};
  Population whole(ctx, space, 43, 2);
  const auto want = evolve(ctx, per_row(Terraces{}), whole, options);
  EXPECT_GT(whole.state().schedule.sampling.runs, 2);
  EXPECT_GT(whole.state().schedule.breeding.generations, 5);

  Population parts(ctx, space, 43, 2);
  EvolveResult<double> told;
  Index evaluations = 0;
  for (Index step = 0; told.generations < want.generations; ++step) {
    const Batch<double> batch = ask(ctx, parts, options);
    per_row(Terraces{})(ctx, batch);
    evaluations += batch.fitness.size();
    told = tell(ctx, parts);
    EXPECT_EQ(told.evaluations, evaluations);
    if (step % 11 != 0) continue;
    parts.save(ctx, path);
    parts = Population<double>::load(ctx, path);
  }
  std::filesystem::remove(path);
  EXPECT_EQ(get(parts.genomes()), get(whole.genomes()));
  EXPECT_EQ(std::pair(told.best, told.evaluations), std::pair(want.best, want.evaluations));
}

TEST_P(Restarts, EachCallMayNameAnotherAlgorithm) {
  Population population(ctx, Reals<double>(3, -5, 5), 40, 3);
  double best = INFINITY;
  for (const Algorithm algorithm : {Algorithm::genetic, Algorithm::automatic, Algorithm::diagonal_cma_es,
                                    Algorithm::differential, Algorithm::cma_es, Algorithm::automatic}) {
    const EvolveOptions options{.generations = 2, .goal = Goal::minimize, .algorithm = algorithm};
    const auto result = evolve(ctx, per_row(SquaredLength{}), population, options);
    EXPECT_LE(result.fitness, best);
    best = result.fitness;
    const std::vector<double> genomes = get(population.genomes());
    const std::vector<double> fitness = get(population.fitness());
    for (Index i = 0; i < 40; ++i) EXPECT_NEAR(fitness[i], SquaredLength{}(Row<double>{&genomes[3 * i], 3}), 1e-12);
    per_row(SquaredLength{})(ctx, ask(ctx, population, options));
    tell(ctx, population);
  }
  EXPECT_LT(best, 1e-2);
}

TEST_P(Restarts, GenerationsAreEvaluatedWholeOnRequest) {
  const EvolveOptions options{.goal = Goal::minimize, .whole_generations = true};
  Population population(ctx, Reals<double>(2, -5, 5), 48);
  for (int generation = 0; generation < 30; ++generation) {
    const Batch<double> batch = ask(ctx, population, options);
    EXPECT_EQ(batch.fitness.size(), 48);
    per_row(Terraces{})(ctx, batch);
    tell(ctx, population);
  }
  EXPECT_GT(population.state().schedule.breeding.generations, 1);
}

struct Rastrigin {
  INCERTA_HOST_DEVICE double operator()(Row<double> x) const {
    double sum = 0;
    for (const double value : x) sum += value * value + 10 - 10 * std::cos(6.283185307179586 * value);
    return sum;
  }
};

// CMA-ES ends at a local optimum long before differential evolution passes it.
TEST_P(Restarts, StagnationWaitsForTheAlgorithmThatIsCatchingUp) {
  if (!thorough()) GTEST_SKIP() << "it takes minutes there";
  const EvolveOptions options{.stagnation = 100, .good_enough = 0.5, .goal = Goal::minimize};
  Population population(ctx, Reals<double>(30, -5.12, 5.12), 300);
  EXPECT_EQ(evolve(ctx, per_row(Rastrigin{}), population, options).stopped_by, Stop::good_enough);
}

TEST_P(Restarts, ReportsComeAtTheirIntervalAndAtTheEnd) {
  const auto result = evolve(ctx, per_row(Ones{}), Bits{64}, {.generations = 7, .history = true, .report_interval = 3});
  std::vector<Index> reported(result.history.size());
  std::ranges::transform(result.history, reported.begin(), &EvolveProgress::generations);
  EXPECT_THAT(reported, testing::ElementsAre(0, 3, 6, 7));
}

}  // namespace
}  // namespace incerta::test
