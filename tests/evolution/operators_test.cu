#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/evolution/fitnesses.cuh"
#include "tests/support/every_target.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(Operators);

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

// Expects each share to be within four standard errors, for 12,000 children.
void expect_shares(const std::vector<double>& got, const std::vector<double>& want) {
  for (std::size_t i = 0; i < want.size(); ++i)
    EXPECT_NEAR(got[i], want[i], 4 * std::sqrt(want[i] * (1 - want[i]) / 12'000) + 1e-9) << i;
}

TEST_P(Operators, TournamentsPickByRank) {
  expect_shares(shares_selected(ctx, {-3, -1, 0, 2}, copying(Selection::tournament)),
                {1. / 16, 3. / 16, 5. / 16, 7. / 16});
  EvolveOptions minimizing = copying(Selection::tournament, 3);
  minimizing.goal = Goal::minimize;
  expect_shares(shares_selected(ctx, {-3, -1, 2, 99}, minimizing), {37. / 64, 19. / 64, 7. / 64, 1. / 64});
}

TEST_P(Operators, RoulettePicksInProportion) {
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

TEST_P(Operators, CrossoversMixParentsAsNamed) {
  for (const Index genes : {130, 384, 700}) expect_crossovers(ctx, Bits{genes}, genes);
  for (const Index genes : {37, 140}) {
    expect_crossovers(ctx, Reals<float>(genes, 0, 1), genes);
    expect_crossovers(ctx, Reals<double>(genes, 0, 1), genes);
    expect_crossovers(ctx, Integers(genes, 0, 1), genes);
  }
}

TEST_P(Operators, BitsFlipAtTheirRateAndPaddingNeverDoes) {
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

TEST_P(Operators, RealGenesTakeGaussianStepsWithinTheirBounds) {
  const Reals<double> space({-50, 0, 7}, {50, 1, 7});
  std::vector<double> genomes;
  for (int i = 0; i < 4000; ++i) genomes.insert(genomes.end(), {0, 1, 7});
  Population<double> population(ctx, space, put(genomes, {4000, 3}), 4);
  evolve(ctx, per_row(SquaredLength{}), population,
         {.generations = 1, .mutation = Mutation::gaussian, .mutation_rate = 1, .mutation_scale = 0.02, .elites = 0});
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

TEST_P(Operators, RankSelectionIsLinearAndNeverPrefersNaN) {
  EvolveOptions options = copying(Selection::rank);
  options.rank_pressure = 1.5;
  expect_shares(shares_selected(ctx, {-3, -1, 0, 2}, options), {5. / 32, 7. / 32, 9. / 32, 11. / 32});
  options.rank_pressure = 1;
  expect_shares(shares_selected(ctx, {-3, 99}, options), {0.75, 0.25});
}

TEST_P(Operators, UniversalSelectionGivesEachItsDueToWithinOne) {
  constexpr Index size = 301;
  std::vector<float> genomes(size);
  std::iota(genomes.begin(), genomes.end(), 100);
  for (const Index islands : {1, 2}) {
    Population<float> population(ctx, {1, 0, 1000}, put(genomes, {size, 1}), 1);
    EvolveOptions options = copying(Selection::stochastic_universal);
    options.islands = islands;
    evolve(ctx, per_row(FirstGene{}), population, options);
    const std::vector<float> children = get(population.genomes());
    for (const float value : genomes) EXPECT_NEAR(std::ranges::count(children, value), value / 250, 0.9999) << value;
  }
}

TEST_P(Operators, RouletteNeverDrawsAZeroAmongMillionsAndKeepsSmallWeights) {
  const Index unit = thorough() ? 1'000'000 : 10'000;
  const auto children_of = [&](std::vector<float> genomes, Index tail, float tail_value) {
    genomes.insert(genomes.end(), tail, tail_value);
    Population<float> population(ctx, {1, 0, 1}, put(genomes, {std::ssize(genomes), 1}), 2);
    evolve(ctx, per_row(FirstGene{}), population, copying(Selection::roulette));
    return get(population.genomes());
  };
  EXPECT_EQ(std::ranges::count(children_of(std::vector<float>(5 * unit, 1), 2 * unit, 0), 1), 7 * unit);
  const Index half = std::min<Index>(50'000, 5 * unit);
  const double expected = 2.0 * static_cast<double>(half) / 1001;
  EXPECT_NEAR(std::ranges::count(children_of(std::vector<float>(half, 1), half, 0.001F), 0.001F), expected,
              4 * std::sqrt(expected));
}

// The children of a population that repeats these genomes, with parents drawn at random.
template <class Gene>
std::vector<Gene> children_of(Context& ctx, const Space<Gene>& space, const std::vector<Gene>& pattern, Index genes,
                              EvolveOptions options) {
  const Index size = 4000 / std::max<Index>(1, genes / 4);
  std::vector<Gene> genomes(size * genes);
  for (std::size_t at = 0; at < genomes.size(); ++at) genomes[at] = pattern[at % pattern.size()];
  Population<Gene> population(ctx, space, upload(ctx, view(genomes, {size, genes})), 3);
  options.tournament_size = 1;
  ask(ctx, population, options);
  tell(ctx, population);
  return download(ctx, ask(ctx, population, options).genomes);
}

template <class Gene, class Predicate>
void expect_share(const std::vector<Gene>& values, double want, const Predicate& holds) {
  const auto count = static_cast<double>(values.size());
  EXPECT_NEAR(static_cast<double>(std::ranges::count_if(values, holds)) / count, want,
              4.5 * std::sqrt(want * (1 - want) / count));
}

TEST_P(Operators, TwoPointCrossoverTakesOneStretch) {
  const auto expect_segments = [](const std::vector<std::vector<int>>& children) {
    double taken = 0;
    for (const std::vector<int>& child : children) {
      EXPECT_LE(std::inner_product(child.begin() + 1, child.end(), child.begin(), 0, std::plus(), std::not_equal_to()),
                2);
      taken += static_cast<double>(std::ranges::count(child, 1 - child[0])) /
               static_cast<double>(child.size() * children.size());
    }
    EXPECT_NEAR(taken, 1.0 / 6, 0.04);
  };
  expect_segments(children_of_opposites(ctx, Bits{200}, 200, Crossover::two_point));
  expect_segments(children_of_opposites(ctx, Reals<float>(40, 0, 1), 40, Crossover::two_point));
}

// Half of the matings are of unlike parents, and half of their genes cross.
TEST_P(Operators, SbxAndPolynomialStepsHaveTheirPublishedDistributions) {
  const Reals<double> wide(1, -1e3, 1e3);
  const std::vector<double> crossed = children_of<double>(
      ctx, wide, {-1, 1}, 1, {.crossover = Crossover::sbx, .crossover_index = 2, .mutation_rate = 0});
  expect_share(crossed, 0.75, [](double x) { return std::fabs(x) == 1; });
  expect_share(crossed, std::pow(0.7, 3) / 8, [](double x) { return std::fabs(x) < 0.7; });
  expect_share(crossed, std::pow(1.3, -3) / 16, [](double x) { return x > 1.3; });
  const std::vector<float> mutated =
      children_of<float>(ctx, Reals<float>(1, -5, 5), {0}, 1,
                         {.mutation_index = 20, .mutation = Mutation::polynomial, .mutation_rate = 0.5});
  expect_share(mutated, 0.5, [](float x) { return x == 0; });
  expect_share(mutated, std::pow(0.95, 21) / 4, [](float x) { return x < -0.5; });
  expect_share(mutated, std::pow(0.99, 21) / 4, [](float x) { return x > 0.1; });
}

TEST_P(Operators, ATrialAddsAWeightedDifferenceAtItsRate) {
  const std::vector<double> trials =
      children_of<double>(ctx, Reals<double>(2, -0.25, 9), {0, 0, 1, 1}, 2,
                          {.algorithm = Algorithm::differential, .crossover_rate = 0.5, .differential_weight = 0.5});
  // A gene is its own a quarter of the time. Of the others, half have no difference, and -0.5 goes halfway to the
  // bound.
  expect_share(trials, 0.75 / 4, [](double x) { return x == 0.5; });
  expect_share(trials, 0.75 / 8, [](double x) { return x == -0.125; });
  expect_share(trials, 0.75 / 8, [](double x) { return x == 1.5; });
}

TEST_P(Operators, MixedGenesAreDrawnAndMutatedByTheirKind) {
  const Population drawn(ctx, Mixed().log_real(1e-6, 1).integer(-1, 1).category(4), 3000, 4);
  std::vector<double> columns[3];
  const std::vector<double> genes = get(drawn.genomes());
  for (std::size_t at = 0; at < genes.size(); ++at) columns[at % 3].push_back(genes[at]);
  expect_share(columns[0], 1.0 / 3, [](double x) { return x < 1e-4; });
  for (const double end : {-1, 1}) expect_share(columns[1], 1.0 / 3, [=](double x) { return x == end; });
  expect_share(columns[2], 0.25, [](double x) { return x == 3; });

  const EvolveOptions always{.algorithm = Algorithm::genetic, .mutation_index = 20, .mutation_rate = 1};
  const std::vector<double> categories = children_of<double>(ctx, Mixed().category(4), {1}, 1, always);
  for (const double other : {0, 2, 3}) expect_share(categories, 1.0 / 3, [=](double x) { return x == other; });
  expect_share(children_of<int>(ctx, Integers(1, 0, 1), {0}, 1, always), 1, [](int x) { return x == 1; });
  expect_share(children_of<double>(ctx, Mixed().log_real(1e-10, 1), {1e-5}, 1, always), std::pow(0.9, 21) / 2,
               [](double x) { return x < 1e-6; });
}

TEST_P(Operators, EqualParentsGiveThemselvesAndAnyChildIsInItsSpace) {
  const Mixed space =
      Mixed().real(-8e307, 8e307).log_real(1e-300, 1e300).integer(-3, 1'000'000'000'000).category(3).real(2, 2);
  const std::vector<double> one{0.1, 0.3, 7, 2, 2};
  for (const Crossover crossover :
       {Crossover::automatic, Crossover::uniform, Crossover::one_point, Crossover::two_point, Crossover::sbx}) {
    std::vector<double> copies;
    for (int i = 0; i < 9; ++i) copies.insert(copies.end(), one.begin(), one.end());
    Population<double> alike(ctx, space, put(copies, {9, 5}));
    evolve(ctx, per_row(RandomFitness{}), alike, {.generations = 2, .crossover = crossover, .mutation_rate = 0});
    EXPECT_EQ(get(alike.genomes()), copies);
    // A repair that does nothing has every child checked against the space.
    for (const Mutation mutation : {Mutation::automatic, Mutation::gaussian}) {
      Population varied(ctx, space, 33, 6);
      EXPECT_NO_THROW(evolve(ctx, per_row(RandomFitness{}), varied,
                             {.generations = 4,
                              .crossover = crossover,
                              .crossover_index = 0,
                              .mutation = mutation,
                              .mutation_rate = 0.5,
                              .mutation_scale = 10},
                             [](Context&, const RepairBatch<double>&) {}));
    }
  }
}

TEST_P(Operators, PermutationsAreDrawnEvenlyAndVariedAsNamed) {
  const std::vector<Item> drawn = get(Population(ctx, Permutations{3}, 3000, 5).genomes());
  std::vector<Item> codes;
  for (std::size_t at = 0; at < drawn.size(); at += 3) codes.push_back(3 * drawn[at] + drawn[at + 1]);
  for (const Item code : {1, 2, 3, 5, 6, 7}) expect_share(codes, 1.0 / 6, [=](Item x) { return x == code; });

  constexpr Item genes = 70;
  std::vector<Item> both(2 * genes);
  for (Item i = 0; i < genes; ++i) {
    both[i] = i;
    both[2 * genes - 1 - i] = i;
  }
  const std::vector<Item> rising(both.begin(), both.begin() + genes);
  const auto breaks_in = [&](const std::vector<Item>& pattern, const EvolveOptions& options) {
    const std::vector<Item> children = children_of(ctx, Permutations{genes}, pattern, genes, options);
    std::vector<int> breaks;
    for (auto child = children.begin(); child != children.end(); child += genes) {
      EXPECT_TRUE(std::is_permutation(rising.begin(), rising.end(), child));
      breaks.push_back(std::inner_product(child + 1, child + genes, child, 0, std::plus(),
                                          [](Item a, Item b) { return a != b + 1 && b != a + 1; }));
    }
    return breaks;
  };
  // A segment of one parent splits the other's order in at most two places, and leaves a gap in one.
  const std::vector<int> crossed = breaks_in(both, {.mutation_rate = 0});
  EXPECT_EQ(std::ranges::max(crossed), 3);
  const auto is_whole = [](int breaks) { return breaks == 0; };
  expect_share(breaks_in(rising, {.mutation_rate = 0}), 1, is_whole);
  const std::vector<int> inverted = breaks_in(rising, {});
  expect_share(inverted, std::pow(1 - 1.0 / genes, genes), is_whole);
  expect_share(inverted, 0.375, [](int breaks) { return breaks == 1 || breaks == 2; });
  expect_share(breaks_in(rising, {.mutation = Mutation::swap}), 0.36,
               [](int breaks) { return breaks == 3 || breaks == 4; });
}

}  // namespace
}  // namespace incerta::test
