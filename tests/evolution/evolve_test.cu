#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <numeric>

#include "tests/evolution/fitnesses.cuh"
#include "tests/support/every_target.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(Evolve);

TEST_P(Evolve, SolvesSmallProblems) {
  Population five_bits(ctx, Bits{5}, 4, 5);
  const auto square = evolve(ctx, per_row(SquaredLength{}), five_bits,
                             {.generations = 60, .selection = Selection::roulette, .crossover = Crossover::one_point});
  EXPECT_THAT(square.best, testing::ElementsAre(31));
  EXPECT_EQ(square.fitness, 961);
  Population bits(ctx, Bits{100}, 101, 6);
  EXPECT_EQ(evolve(ctx, per_row(Ones{}), bits, {.generations = 70}).fitness, 100);
  Population reals(ctx, Reals<float>(5, -5, 5), 101, 7);
  EXPECT_LT(evolve(ctx, per_row(SquaredLength{}), reals, {.generations = 60, .goal = Goal::minimize}).fitness, 0.01);
}

TEST_P(Evolve, ElitesSurviveInOrderAndAreNotEvaluatedAgain) {
  std::atomic<Index> evaluated = 0;
  const auto counting = [&](Context& worker, const Batch<float>& batch) {
    evaluated += batch.fitness.size();
    per_row(SquaredLength{})(worker, batch);
  };
  Population population(ctx, Reals<float>(6, -1, 1), 41, 8);
  evolve(ctx, counting, population, {.generations = 0});
  auto before = get(population.fitness());
  std::ranges::sort(before, std::greater());
  const auto result = evolve(ctx, counting, population, {.generations = 1, .mutation_rate = 1, .elites = 5});
  const auto after = get(population.fitness());
  EXPECT_TRUE(std::equal(before.begin(), before.begin() + 5, after.begin()));
  EXPECT_EQ(result.evaluations, 41 + 36);
  EXPECT_EQ(evaluated, result.evaluations);
  const auto genomes = get(population.genomes());
  for (int i = 0; i < 41; ++i) EXPECT_NEAR(after[i], SquaredLength{}(Row<float>{&genomes[6 * i], 6}), 1e-12);
}

TEST_P(Evolve, TheResultIsTheBestEverEvenWithoutElitesAndWhenStopped) {
  Population population(ctx, Bits{200}, 9, 9);
  double best = evolve(ctx, per_row(Ones{}), population, {.generations = 0}).fitness;
  const auto watch = [&](const EvolveProgress& now) {
    best = std::max(best, std::ranges::max(get(population.fitness())));
    EXPECT_EQ(now.fitness, best);
    EXPECT_EQ(Ones{}({get(population.best()).data(), 4}), best);
    return now.generations < 12;
  };
  const auto result = evolve(ctx, per_row(Ones{}), population, {.mutation_rate = 0.5, .elites = 0, .progress = watch});
  EXPECT_EQ(result.generations, 12);
  EXPECT_EQ(result.fitness, best);
  EXPECT_EQ(Ones{}({result.best.data(), 4}), best);
}

TEST_P(Evolve, OneSeedGivesOnePopulationOnAnyBackEndThreadCountOrSplit) {
  const auto run = [](Context context, std::uint64_t seed, const std::vector<Index>& calls) {
    Population population(context, Bits{1100}, 333, seed);
    for (const Index generations : calls)
      evolve(context, per_row(NoisyOnes{}), population,
             {.generations = generations, .crossover_rate = 0.8, .elites = 2});
    return download(context, population.genomes());
  };
  constexpr std::uint64_t seed = 0x123456789ABCDEF;
  const auto want = run(Context::cpu({.threads = 1}), seed, {5});
  EXPECT_EQ(run(make_context({.threads = 7}), seed, {2, 0, 3}), want);
  EXPECT_NE(run(make_context(), seed + (std::uint64_t{1} << 40), {5}), want);
}

// A GPU has a kernel for each type and width of pack, and computes floats as floats.
TEST_P(Evolve, ComputedChildrenAreThoseOfOneCpuThreadButForRounding) {
  const auto expect_alike = [&](const auto& space, Index size, const EvolveOptions& options) {
    const auto children = [&](Context& context) {
      Population population(context, space, size, 1);
      per_row(RandomFitness{})(context, ask(context, population, options));
      tell(context, population);
      return as_doubles(download(context, ask(context, population, options).genomes));
    };
    Context alone = Context::cpu({.threads = 1});
    expect_close(children(ctx), children(alone), 1e-5, 1e-5);
  };
  for (const Index genes : {3, 8}) {
    for (const Algorithm algorithm : {Algorithm::differential, Algorithm::genetic}) {
      const EvolveOptions options{.algorithm = algorithm, .mutation_rate = 0, .survival = Survival::best};
      expect_alike(Reals<float>(genes, -1, 2), 37, options);
      expect_alike(Reals<double>(genes, -1, 2), 37, options);
      expect_alike(Integers(genes, -9, 20), 37, options);
    }
  }
  expect_alike(Reals<float>(1, -1, 2), 2100, {.selection = Selection::roulette, .mutation_rate = 0});
}

TEST_P(Evolve, LongGenomesReachTheFitnessWhole) {
  for (const Index genes : {47, 383, 385}) {
    Population population(ctx, Reals<float>(genes, -1, 1), 131, 10);
    evolve(ctx, per_row(SquaredLength{}), population, {.generations = 1});
    const auto genomes = get(population.genomes());
    std::vector<double> want;
    want.reserve(131);
    for (Index i = 0; i < 131; ++i)
      want.push_back(SquaredLength{}(Row<float>{&genomes[i * genes], static_cast<int>(genes)}));
    expect_close(get(population.fitness()), want, 1e-12);
  }
}

TEST_P(Evolve, AFailingFitnessLeavesTheLastWholeGeneration) {
  Population population(ctx, Bits{70}, 100, 11);
  evolve(ctx, per_row(Ones{}), population, {.generations = 2});
  const auto before = get(population.genomes());
  const auto failing = [](Context&, const Batch<Word>&) { throw std::logic_error("the user's own"); };
  EXPECT_THROW(evolve(ctx, failing, population), std::logic_error);
  EXPECT_EQ(get(population.genomes()), before);
  EXPECT_EQ(evolve(ctx, per_row(Ones{}), population, {.generations = 1}).generations, 3);
}

TEST_P(Evolve, NamesWhatIsWrong) {
  EXPECT_THAT(error_of([&] {
                Population<float>(ctx, {2, 0, 1}, put<float>({0, 1, 0.5F, 2}, {2, 2}));
              }),
              HasSubstr("at individual 1, gene 1"));
  EXPECT_THAT(error_of([&] {
                Population<Word>(ctx, {3}, put<Word>({7, 8}, {2, 1}));
              }),
              HasSubstr("at individual 1, gene 3"));
  EXPECT_THAT(error_of([&] { Population(ctx, Reals<float>({0, 2}, {1, 1}), 4); }), HasSubstr("at gene 1"));
  EXPECT_THAT(error_of([&] { Population(ctx, Bits{0}, 4); }), HasSubstr("number of genes"));
  Population all_nan(ctx, Reals<float>(1, 99, 99), 4);
  const auto evolving = [&](const EvolveOptions& options) {
    return error_of([&] { evolve(ctx, per_row(FirstGene{}), all_nan, options); });
  };
  EXPECT_THAT(evolving({.goal = Goal::minimize, .selection = Selection::roulette}),
              HasSubstr("roulette selection maximises"));
  EXPECT_THAT(evolving({.generations = 2, .selection = Selection::roulette}), HasSubstr("every individual is NaN"));
  EXPECT_THAT(evolving({.mutation_rate = 1.5}), HasSubstr("mutation_rate is 1.5"));
  EXPECT_THAT(evolving({.elites = 4}), HasSubstr("elites is 4"));
  EXPECT_THAT(evolving({.goal = Goal::minimize}), HasSubstr("keeps the goal"));
}

struct ExcessPathLength {
  INCERTA_HOST_DEVICE int operator()(Row<Item> order) const {
    int breaks = 0;
    for (int i = 1; i < order.size; ++i)
      breaks += order[i] > order[i - 1] ? order[i] - order[i - 1] - 1 : order[i - 1] - order[i] - 1;
    return breaks;
  }
};

struct MixedBowl {
  INCERTA_HOST_DEVICE double operator()(Row<double> x) const {
    return std::fabs(std::log10(x[0]) + 3) + std::fabs(x[1] - 17) + (x[2] == 2 ? 0 : 1);
  }
};

TEST_P(Evolve, AFirstCallNeedsOnlyAFitnessAndASpace) {
  const EvolveOptions options{.good_enough = 1e-3, .goal = Goal::minimize};
  EXPECT_EQ(evolve(ctx, per_row(ExcessPathLength{}), Permutations{30}, options).fitness, 0);
  EXPECT_THAT(evolve(ctx, per_row(SquaredLength{}), Integers(2, -100'000, 900'000), options).best, testing::Each(0));
  const auto mixed = evolve(ctx, per_row(MixedBowl{}), Mixed().log_real(1e-8, 1).integer(1, 100).category(5), options);
  EXPECT_THAT(mixed.best, testing::ElementsAre(testing::DoubleNear(1e-3, 3e-6), 17, 2));
  EXPECT_EQ(mixed.stopped_by, Stop::good_enough);
}

// The greatest length with a sum of at most 1 is 1, at a corner.
struct ConstrainedLength {
  INCERTA_HOST_DEVICE Evaluation<> operator()(Row<double> x) const { return {{SquaredLength{}(x)}, x[0] + x[1] - 1}; }
};
struct RepairSum {
  INCERTA_HOST_DEVICE void operator()(MutableRow<double> x) const { x[1] = x[0] + x[1] > 1 ? 1 - x[0] : x[1]; }
};
struct OutOfBoundsRepair {
  template <class Gene>
  INCERTA_HOST_DEVICE void operator()(MutableRow<Gene> x) const {
    x[1] = 7;
  }
};

TEST_P(Evolve, EveryHandlingOfConstraintsGivesAFeasibleResult) {
  const Reals<double> square(2, 0, 1);
  const auto run = [&](Constraints handling, double penalty, const Repair<double>& repair = {}) {
    Population population(ctx, square, 41, 1);
    auto result = evolve(ctx, per_row(ConstrainedLength{}), population,
                         {.generations = 60, .constraints = handling, .penalty = penalty}, repair);
    EXPECT_EQ(result.violation, 0);
    EXPECT_LE(result.best[0] + result.best[1], 1);
    return result;
  };
  for (const Constraints handling : {Constraints::feasible_first, Constraints::penalty, Constraints::zero})
    EXPECT_NEAR(run(handling, 10).fitness, 1, 0.02);
  // A weak penalty draws the population out of bounds, but not the result.
  EXPECT_LT(run(Constraints::penalty, 0.01).feasible, 20);
  EXPECT_EQ(run(Constraints::penalty, 0.01, repair_per_row(RepairSum{})).feasible, 41);

  const auto infeasible = evolve(ctx, per_row(ConstrainedLength{}), Reals<double>(2, 1, 2), {.generations = 40});
  EXPECT_NEAR(infeasible.violation, 1, 1e-3);
  EXPECT_THAT(error_of([&] { run(Constraints::zero, 1, repair_per_row(OutOfBoundsRepair{})); }),
              HasSubstr("individual 0, gene 1"));
  EXPECT_THAT(error_of([&] {
                evolve(ctx, per_row(RandomFitness{}), Permutations{5}, {.generations = 2},
                       repair_per_row(OutOfBoundsRepair{}));
              }),
              HasSubstr("individual 0, gene 1"));
}

TEST_P(Evolve, EachLimitStopsTheRunAndTheHistoryHasEveryGeneration) {
  const auto run = [&](EvolveOptions options) {
    Population population(ctx, Bits{12}, 11, 2);
    options.history = true;
    auto result = evolve(ctx, per_row(Ones{}), population, options);
    const std::vector<double> current = get(population.fitness());
    EXPECT_EQ(std::ssize(result.history), result.generations + 1);
    EXPECT_NEAR(result.history.back().mean, std::accumulate(current.begin(), current.end(), 0.0) / 11, 1e-12);
    EXPECT_TRUE(std::ranges::is_sorted(result.history, {}, &EvolveProgress::current_best));
    return result;
  };
  EXPECT_EQ(run({.evaluations = 50}).evaluations, 41);
  EXPECT_EQ(run({.seconds = 0}).stopped_by, Stop::seconds);
  const auto stale = run({.stagnation = 7});
  EXPECT_EQ(std::pair(stale.stopped_by, stale.generations), std::pair(Stop::stagnation, stale.improved_in + 7));
  const auto good = run({.good_enough = 12});
  EXPECT_EQ(std::pair(good.fitness, good.improved_in), std::pair(12.0, good.generations));
}

TEST_P(Evolve, IslandsBreedApartUntilTheirBestMoveOn) {
  std::vector<float> genomes(11);
  std::iota(genomes.begin(), genomes.end(), 0);
  Population<float> population(ctx, {1, 0, 20}, put(genomes, {11, 1}));
  const EvolveOptions options{
      .generations = 1, .crossover_rate = 0, .mutation_rate = 0, .elites = 2, .islands = 3, .migration_interval = 2};
  evolve(ctx, per_row(FirstGene{}), population, options);
  genomes = get(population.genomes());
  EXPECT_THAT(std::vector(genomes.begin(), genomes.begin() + 6), testing::ElementsAre(9, 10, 8, 6, 7, 5));
  for (int i = 0; i < 11; ++i) EXPECT_EQ(static_cast<int>(genomes[i]) % 3, i % 3);
  evolve(ctx, per_row(FirstGene{}), population, options);
  genomes = get(population.genomes());
  std::vector<std::pair<int, float>> arrivals;
  for (int i = 0; i < 11; ++i) {
    if (static_cast<int>(genomes[i]) % 3 != i % 3) arrivals.emplace_back(i % 3, genomes[i]);
  }
  EXPECT_THAT(arrivals, testing::UnorderedElementsAre(std::pair(1, 9), std::pair(2, 10), std::pair(0, 8)));
  EXPECT_EQ(as_doubles(genomes), get(population.fitness()));
}

// Each of the three ways to run gives the same bits: whole on one thread, resumed on seven, and by ask and tell.
template <class Gene, class Function>
void expect_one_run(const std::function<Context(int)>& context_with, const Space<Gene>& space, Function function,
                    EvolveOptions options) {
  const std::string path = testing::TempDir() + "incerta-" + std::to_string(getpid()) + ".checkpoint";
  options.islands = 3;
  options.migration_interval = 2;
  const auto fingerprint = [](Context& ctx, const Population<Gene>& population, const EvolveResult<Gene>& result) {
    return std::tuple(download(ctx, population.genomes()), download(ctx, population.objectives()), result.best,
                      result.front, result.generations, result.evaluations, result.improved_in);
  };
  Context one = context_with(1);
  Population whole(one, space, 35, 3);
  options.generations = 7;
  const auto want = fingerprint(one, whole, evolve(one, per_row(function), whole, options));

  Context seven = context_with(7);
  Population first(seven, space, 35, 3);
  options.generations = 3;
  evolve(seven, per_row(function), first, options);
  first.save(seven, path);
  auto resumed = Population<Gene>::load(seven, path);
  options.generations = 4;
  EXPECT_EQ(fingerprint(seven, resumed, evolve(seven, per_row(function), resumed, options)), want);
  std::filesystem::remove(path);

  Population asked(one, space, 35, 3);
  EvolveResult<Gene> told;
  for (int generation = 0; generation <= 7; ++generation) {
    ask(one, asked, options);
    per_row(function)(one, ask(one, asked, options));
    told = tell(one, asked);
  }
  EXPECT_EQ(fingerprint(one, asked, told), want);
}

TEST_P(Evolve, ThreadsCheckpointsAndAskingChangeNoBit) {
  const auto with = [](int threads) { return make_context({.threads = threads}); };
  expect_one_run(with, Bits{70}, NoisyOnes{}, {.selection = Selection::stochastic_universal});
  expect_one_run(with, Reals<float>(9, -1, 1), SquaredLength{}, {});
  expect_one_run(with, Integers(3, 0, 5), SquaredLength{}, {.selection = Selection::rank});
  expect_one_run(with, Permutations{9}, ExcessPathLength{}, {});
  expect_one_run(with, Reals<double>(3, 0, 1), Tradeoff{}, {.goals = {Goal::maximize, Goal::minimize}});
}

// The populations are large enough for threads to breed, rank and copy apart.
TEST_P(Evolve, LargePopulationsHaveTheSameBitsOnAnyThreads) {
  if (GetParam() == 0) GTEST_SKIP() << "a GPU has no thread count";
  const auto run = [](int threads, const auto& fitness, EvolveOptions options) {
    Context context = make_context({.threads = threads});
    Population population(context, Reals<double>(3, 0, 1), 9001, 1);
    options.generations = 3;
    options.migration_interval = 2;
    evolve(context, fitness, population, options);
    return download(context, population.genomes());
  };
  const auto expect_same = [&](const auto& fitness, const EvolveOptions& options) {
    const std::vector<double> want = run(1, fitness, options);
    for (const int threads : {2, 7}) EXPECT_TRUE(run(threads, fitness, options) == want) << threads;
  };
  expect_same(per_row(RandomFitness{}), {});
  expect_same(per_row(RandomFitness{}), {.algorithm = Algorithm::genetic, .islands = 5});
  expect_same(per_row(Tradeoff{}), {.goals = {Goal::maximize, Goal::minimize}});
}

TEST_P(Evolve, AnEliteKeepsTheBestWhateverTheOperators) {
  const auto expect_no_fall = [&](const auto& space, const auto& function, Crossover crossover, Mutation mutation) {
    Population population(ctx, space, 7, 4);
    const auto result = evolve(ctx, per_row(function), population,
                               {.generations = 8,
                                .crossover = crossover,
                                .mutation = mutation,
                                .mutation_rate = 0.5,
                                .elites = 1,
                                .history = true});
    EXPECT_TRUE(std::ranges::is_sorted(result.history, {}, &EvolveProgress::current_best));
  };
  for (const Crossover crossover : {Crossover::uniform, Crossover::one_point, Crossover::two_point, Crossover::sbx}) {
    for (const Mutation mutation : {Mutation::gaussian, Mutation::polynomial})
      expect_no_fall(Reals<float>(5, -1, 1), SquaredLength{}, crossover, mutation);
  }
  for (const Mutation mutation : {Mutation::swap, Mutation::inversion})
    expect_no_fall(Permutations{9}, ExcessPathLength{}, Crossover::order, mutation);
}

TEST_P(Evolve, RepairChangesNothingUntilItsGenerationIsToldAndAFitnessLeftOutIsNaN) {
  Population population(ctx, Reals<double>(2, 0, 1), 9, 5);
  const std::vector<double> drawn = get(population.genomes());
  EXPECT_THAT(error_of([&] { ask(ctx, population, {}, repair_per_row(OutOfBoundsRepair{})); }),
              HasSubstr("outside the space"));
  EXPECT_NE(get(ask(ctx, population, {}, repair_per_row(RepairSum{})).genomes), drawn);
  EXPECT_EQ(get(ask(ctx, population).genomes), drawn);
  EXPECT_THAT(error_of([&] { evolve(ctx, [](Context&, const Batch<double>&) {}, population, {.generations = 1}); }),
              HasSubstr("is NaN"));
}

TEST_P(Evolve, ADamagedOrForeignCheckpointIsRefused) {
  const std::string path = testing::TempDir() + "incerta-" + std::to_string(getpid()) + ".checkpoint";
  Population(ctx, Bits{70}, 5).save(ctx, path, "ones");
  const auto loading = [&](const char* label) { return error_of([&] { Population<Word>::load(ctx, path, label); }); };
  EXPECT_EQ(loading("ones"), "nothing was thrown");
  EXPECT_THAT(loading("zeros"), HasSubstr("It has: ones"));
  EXPECT_THAT(error_of([&] { Population<float>::load(ctx, path, "ones"); }), HasSubstr("another type"));
  for (auto at = static_cast<std::streamoff>(std::filesystem::file_size(path)) - 1; at >= 0; at -= 3) {
    std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
    const auto byte = static_cast<char>(file.seekg(at).get());
    file.seekp(at).put(static_cast<char>(byte ^ 0x80)).flush();
    EXPECT_THAT(loading("ones"), HasSubstr(path)) << at;
    file.seekp(at).put(byte);
  }
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace incerta::test
