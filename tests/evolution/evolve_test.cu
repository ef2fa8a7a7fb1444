#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "incerta/per_row.cuh"
#include "tests/support/every_target.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(Evolve);

struct Ones {
  INCERTA_HOST_DEVICE int operator()(Row<Word> genome) const {
    int ones = 0;
    for (const Word word : genome) ones += count_ones(word);
    return ones;
  }
};

struct SquaredLength {
  template <class Gene>
  INCERTA_HOST_DEVICE double operator()(Row<Gene> genome) const {
    double sum = 0;
    for (const Gene x : genome) sum += static_cast<double>(x) * static_cast<double>(x);
    return sum;
  }
};

struct FirstGene {
  INCERTA_HOST_DEVICE double operator()(Row<float> genome) const { return genome[0] == 99 ? NAN : genome[0]; }
};

struct NoisyOnes {
  INCERTA_HOST_DEVICE double operator()(Row<Word> genome, RandomStream& random) const {
    return Ones{}(genome) + random.below(3);
  }
};

EvolveOptions copying(Selection selection, int tournament_size = 2) {
  return {.generations = 1,
          .selection = selection,
          .tournament_size = tournament_size,
          .crossover_rate = 0,
          .mutation_rate = 0,
          .elites = 0};
}

// The share of children that copy each of `values`, from a population that repeats them.
std::vector<double> shares_selected(Context& ctx, const std::vector<float>& values, const EvolveOptions& options) {
  constexpr Index size = 12'000;
  std::vector<float> genomes;
  for (Index i = 0; i < size; ++i)
    genomes.insert(genomes.end(), {values[i % values.size()], static_cast<float>(i % values.size())});
  Population<float> population(ctx, {2, -100, 100}, upload(ctx, view(genomes, {size, 2})), 1);
  evolve(ctx, per_row(FirstGene{}), population, options);
  std::vector<double> shares(values.size());
  const auto children = download(ctx, population.genomes());
  for (Index i = 0; i < size; ++i) shares[static_cast<std::size_t>(children[2 * i + 1])] += 1.0 / size;
  return shares;
}

// Within four standard errors of a share of 12,000.
void expect_shares(const std::vector<double>& got, const std::vector<double>& want) {
  for (std::size_t i = 0; i < want.size(); ++i)
    EXPECT_NEAR(got[i], want[i], 4 * std::sqrt(want[i] * (1 - want[i]) / 12'000) + 1e-9) << i;
}

TEST_P(Evolve, TournamentsPickByRank) {
  expect_shares(shares_selected(ctx, {-3, -1, 0, 2}, copying(Selection::tournament)),
                {1. / 16, 3. / 16, 5. / 16, 7. / 16});
  EvolveOptions minimizing = copying(Selection::tournament, 3);
  minimizing.goal = Goal::minimize;
  expect_shares(shares_selected(ctx, {-3, -1, 2, 99}, minimizing), {37. / 64, 19. / 64, 7. / 64, 1. / 64});
}

TEST_P(Evolve, RoulettePicksInProportion) {
  const EvolveOptions options = copying(Selection::roulette);
  expect_shares(shares_selected(ctx, {0, 1, 2, 3, 4, 99}, options), {0, 0.1, 0.2, 0.3, 0.4, 0});
  expect_shares(shares_selected(ctx, {1, 0.001F}, options), {1000. / 1001, 1. / 1001});
  expect_shares(shares_selected(ctx, {0, 0, 99}, options), {0.5, 0.5, 0});
  EXPECT_THAT(error_of([&] { shares_selected(ctx, {1, 2, -2}, options); }), HasSubstr("fitness at individual 2"));
}

// Children of parents that are all zeros or all ones, as a 0 or 1 per gene.
template <class Gene>
std::vector<std::vector<int>> children_of_opposites(Context& ctx, const Space<Gene>& space, Index genes,
                                                    Crossover crossover) {
  constexpr Index size = 600;
  constexpr bool bits = std::is_same_v<Gene, Word>;
  const Index width = bits ? (genes + 63) / 64 : genes;
  std::vector<Gene> genomes(size * width);
  for (Index at = 0; at < size / 2 * genes; ++at)
    genomes[at / genes * width + at % genes / (bits ? 64 : 1)] += Gene(Word{1} << (bits ? at % genes % 64 : 0));
  Population<Gene> population(ctx, space, upload(ctx, view(genomes, {size, width})), 2);
  evolve(ctx, per_row(SquaredLength{}), population,
         {.generations = 1, .tournament_size = 1, .crossover = crossover, .mutation_rate = 0, .elites = 0});
  genomes = download(ctx, population.genomes());
  std::vector<std::vector<int>> children(size);
  for (Index at = 0; at < size * genes; ++at) {
    const auto element = static_cast<Word>(genomes[at / genes * width + at % genes / (bits ? 64 : 1)]);
    children[at / genes].push_back(static_cast<int>(element >> (bits ? at % genes % 64 : 0) & 1));
  }
  return children;
}

template <class Gene>
void expect_crossovers(Context& ctx, const Space<Gene>& space, Index genes) {
  SCOPED_TRACE(genes);
  // In a uniform cross of unlike parents, any two genes differ half of the time.
  const auto uniform = children_of_opposites(ctx, space, genes, Crossover::uniform);
  for (Index gene = 0; gene < genes; ++gene) {
    for (const Index apart : {1, 4, 32, 64, 128}) {
      const auto differs = [&](const auto& child) { return child[gene] != child[(gene + apart) % genes]; };
      ASSERT_NEAR(static_cast<double>(std::ranges::count_if(uniform, differs)) / 600, 0.25, 0.1) << gene;
    }
  }
  std::vector<double> cuts;
  for (const auto& child : children_of_opposites(ctx, space, genes, Crossover::one_point)) {
    const auto cut = std::ranges::find(child, 1 - child.front());
    ASSERT_EQ(std::find(cut, child.end(), child.front()), child.end());
    if (cut != child.end()) cuts.push_back(static_cast<double>(cut - child.begin()) / static_cast<double>(genes));
  }
  ASSERT_NEAR(static_cast<double>(cuts.size()), 300, 50);
  std::ranges::sort(cuts);
  for (std::size_t i = 0; i < cuts.size(); ++i)
    ASSERT_NEAR(cuts[i], static_cast<double>(i) / static_cast<double>(cuts.size()), 0.12);
}

TEST_P(Evolve, CrossoversMixParentsAsNamed) {
  for (const Index genes : {130, 384, 700}) expect_crossovers(ctx, Bits{genes}, genes);
  for (const Index genes : {37, 140}) {
    expect_crossovers(ctx, Reals<float>(genes, 0, 1), genes);
    expect_crossovers(ctx, Reals<double>(genes, 0, 1), genes);
  }
}

TEST_P(Evolve, BitsFlipAtTheirRateAndPaddingNeverDoes) {
  for (const Index genes : {1, 63, 64, 65, 2100}) {
    const Index size = std::min<Index>(3000, 600'000 / genes);
    const std::vector<Word> zeros(size * ((genes + 63) / 64));
    for (const double rate : {0.0, 0.002, 0.3, 1.0}) {
      Population<Word> population(ctx, Bits{genes}, put(zeros, {size, (genes + 63) / 64}), 3);
      evolve(ctx, per_row(Ones{}), population, {.generations = 1, .mutation_rate = rate, .elites = 0});
      const auto ones = get(population.fitness());
      const auto count = static_cast<double>(size * genes);
      EXPECT_NEAR(std::accumulate(ones.begin(), ones.end(), 0.0), rate * count,
                  4 * std::sqrt(count * rate * (1 - rate)))
          << genes;
    }
    Population random(ctx, Bits{genes}, 50);
    EXPECT_LE(evolve(ctx, per_row(Ones{}), random, {.generations = 3, .mutation_rate = 1}).fitness, genes);
  }
}

TEST_P(Evolve, RealGenesTakeGaussianStepsWithinTheirBounds) {
  const Reals<double> space({-50, 0, 7}, {50, 1, 7});
  std::vector<double> genomes;
  for (int i = 0; i < 4000; ++i) genomes.insert(genomes.end(), {0, 1, 7});
  Population<double> population(ctx, space, put(genomes, {4000, 3}), 4);
  evolve(ctx, per_row(SquaredLength{}), population,
         {.generations = 1, .mutation_rate = 1, .mutation_scale = 0.02, .elites = 0});
  genomes = get(population.genomes());
  double moments[5] = {};
  int at_bound = 0;
  for (std::size_t at = 0; at < genomes.size(); at += 3) {
    for (int power = 0; power < 5; ++power) moments[power] += std::pow(genomes[at] / 2, power) / 4000;
    ASSERT_TRUE(genomes[at + 1] >= 0 && genomes[at + 1] <= 1 && genomes[at + 2] == 7);
    at_bound += genomes[at + 1] == 1 ? 1 : 0;
  }
  EXPECT_NEAR(moments[1], 0, 0.07);
  EXPECT_NEAR(moments[2], 1, 0.1);
  EXPECT_NEAR(moments[4], 3, 0.6);
  EXPECT_NEAR(at_bound, 2000, 130);
}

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

TEST_P(Evolve, LongGenomesReachTheFitnessWhole) {
  for (const Index genes : {47, 383, 385}) {
    Population population(ctx, Reals<float>(genes, -1, 1), 131, 10);
    evolve(ctx, per_row(SquaredLength{}), population, {.generations = 1});
    const auto genomes = get(population.genomes());
    std::vector<double> want;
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

}  // namespace
}  // namespace incerta::test
