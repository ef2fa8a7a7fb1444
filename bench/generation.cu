#include <cmath>
#include <numbers>

#include "bench/batch_fitness.hpp"
#include "bench/ones.cuh"
#include "bench/workload.hpp"
#include "incerta/per_row.cuh"

namespace incerta::bench {
namespace {

constexpr Index bit_genes = 1024;
constexpr Index real_genes = 128;

struct Rastrigin {
  INCERTA_HOST_DEVICE float operator()(Row<float> genome) const {
    float sum = 0;
    for (const float x : genome) {
#ifdef __CUDA_ARCH__
      sum += x * x + 10 - 10 * cospif(2 * x);
#else
      sum += x * x + 10 - 10 * std::cos(2 * std::numbers::pi_v<float> * x);
#endif
    }
    return -sum;
  }
};

// An item's value in the high half of a word, and its weight in the low half.
Word item(Word i) { return (1 + i * 7919 % 1000) << 32 | (1 + i * 104'729 % 997); }

INCERTA_HOST_DEVICE double penalized(Word sums) {
  const auto excess = static_cast<Index>(sums & UINT32_MAX) - 250'000;
  return static_cast<double>(static_cast<Index>(sums >> 32) - (excess > 0 ? 10 * excess : 0));
}

// Looks up the sums of each byte of the genome.
struct Knapsack {
  const Word* table;

  static std::vector<Word> make_table() {
    std::vector<Word> sums(bit_genes / 8 * 256);
    for (Word at = 0; at < sums.size(); ++at) {
      for (Word bit = 0; bit < 8; ++bit) sums[at] += (at >> bit & 1) * item(at / 256 * 8 + bit);
    }
    return sums;
  }

  INCERTA_HOST_DEVICE double operator()(Row<Word> genome) const {
    Word sums = 0;
    const Word* part = table;
    for (const Word word : genome) {
      for (int byte = 0; byte < 8; ++byte, part += 256) sums += part[word >> 8 * byte & 255];
    }
    return penalized(sums);
  }
};

double knapsack_by_bits(Row<Word> genome) {
  Word sums = 0;
  for (int gene = 0; gene < bit_genes; ++gene) sums += (genome[gene / 64] >> gene % 64 & 1) * item(gene);
  return penalized(sums);
}

template <class Gene, class Reference>
Workload generation(Context& ctx, const Space<Gene>& space, Index size, Index warmup, const Fitness<Gene>& fitness,
                    const Reference& reference) {
  const auto population = std::make_shared<Population<Gene>>(ctx, space, size, 1);
  const auto step = [=, &ctx](Index generations) {
    return evolve(ctx, fitness, *population,
                  {.generations = generations,
                   .crossover = Crossover::uniform,
                   .mutation = std::is_same_v<Gene, Word> ? Mutation::flip : Mutation::gaussian,
                   .elites = 1});
  };
  const double first = step(0).fitness;
  const auto later = step(warmup);
  require_close("the best fitness", later.fitness,
                reference(Row<Gene>{later.best.data(), static_cast<int>(later.best.size())}), 1e-5);
  if (!(later.fitness > first)) throw std::runtime_error("the first generations brought no gain");
  // Two parents are read and a child is written. A Philox block of 40 operations gives 128 bits of the crossover's
  // mask, and two more pick the parents and the mutations. The fitness takes about four operations a word or a gene.
  const auto children = static_cast<double>(size);
  const auto words = static_cast<double>(population->genomes().size());
  const double blocks = children * (2 + static_cast<double>(std::is_same_v<Gene, Word> ? bit_genes : real_genes) / 128);
  return {[step] { step(1); }, {3 * sizeof(Gene) * words, 40 * blocks + (2 + 4) * words}, children};
}

template <class Gene, class PerRow>
Fitness<Gene> fitness_on(const Context& ctx, void (*in_batch)(const Batch<Gene>&), PerRow function) {
  if (ctx.backend() == Backend::cuda) return per_row(function);
  return [in_batch](Context&, const Batch<Gene>& batch) { in_batch(batch); };
}

struct SquaredDistances {
  INCERTA_HOST_DEVICE Evaluation<2> operator()(Row<float> genome) const {
    Evaluation<2> sums{};
    for (const float x : genome) {
      sums.objectives[0] += x * x;
      sums.objectives[1] += (x - 1) * (x - 1);
    }
    return sums;
  }
};

// Four generations of another algorithm. Each gene is at least written, and read by the fitness.
Workload search(Context& ctx, Index size, const Fitness<float>& fitness, const EvolveOptions& options) {
  constexpr Index generations = 4;
  const auto population = std::make_shared<Population<float>>(ctx, Reals<float>(real_genes, -5.12F, 5.12F), size, 1);
  const auto step = [=, &ctx](Index count) {
    EvolveOptions limited = options;
    limited.generations = count;
    return evolve(ctx, fitness, *population, limited);
  };
  const double first = step(0).mean;
  if (!(std::fabs(step(generations).mean) < std::fabs(first)))
    throw std::runtime_error("the first generations brought no gain");
  const auto count = static_cast<double>(generations * size);
  return {[step] { step(generations); }, {2 * sizeof(float) * count * real_genes, 14 * count * real_genes}, count};
}

// Rastrigin's function of twenty variables, as the text that a user would write.
Workload evaluate_formula(Context& ctx, Index rows) {
  constexpr Index variables = 20;
  std::vector<std::string> names;
  std::string text = "0";
  for (Index i = 0; i < variables; ++i) {
    const std::string& name = names.emplace_back("x" + std::to_string(i));
    text.append(" + ").append(name).append("^2 + 10 - 10*cos(2*pi*").append(name).append(")");
  }
  const Formulas formulas(ctx, names, {text});
  const auto points = std::make_shared<Population<double>>(ctx, Reals<double>(variables, -5.12, 5.12), rows);
  const auto values = share(Array<double, 2>(ctx, {rows, 1}));
  const auto run = [=, &ctx] { formulas.evaluate(ctx, points->genomes(), *values); };
  run();
  double want = 0;
  for (const double x : download(ctx, points->genomes().slice(0, 0, 1)))
    want += x * x + 10 - 10 * std::cos(2 * std::numbers::pi * x);
  require_close("the first value", download(ctx, *values)[0], want, 1e-13);
  const auto count = static_cast<double>(rows);
  return {run, {8 * count * (variables + 1), 16 * count * variables, 16 * count * variables}, count};
}

}  // namespace

void add_generations(Suite& suite) {
  const Index size = suite.backend() == Backend::cpu ? 16'384 : suite.size(1 << 20, 1 << 15);
  const Index warmup = suite.size(20, 6);
  suite.add("generation", "onemax", [=](Context& ctx) {
    return generation(ctx, Bits{bit_genes}, size, warmup, fitness_on(ctx, count_ones_in_batch, Ones{}), Ones{});
  });
  suite.add("generation", "knapsack", [=](Context& ctx) {
    const std::vector<Word> sums = Knapsack::make_table();
    const auto table = share(upload(ctx, view(sums)));
    const auto fitness = [table](Context& worker, const Batch<Word>& batch) {
      per_row(Knapsack{table->data})(worker, batch);
    };
    return generation<Word>(ctx, Bits{bit_genes}, size, warmup, fitness, knapsack_by_bits);
  });
  suite.add("generation", "rastrigin", [=](Context& ctx) {
    return generation(ctx, Reals<float>(real_genes, -5.12F, 5.12F), size, warmup,
                      fitness_on(ctx, rastrigin_in_batch, Rastrigin{}), Rastrigin{});
  });
  const Index searchers = suite.backend() == Backend::cpu ? 16'384 : suite.size(1 << 20, 1 << 11);
  const auto add_search = [&](const char* name, const EvolveOptions& options) {
    suite.add("search", name, [=](Context& ctx) { return search(ctx, searchers, per_row(Rastrigin{}), options); });
  };
  add_search("differential", {.algorithm = Algorithm::differential});
  add_search("cma-es", {.algorithm = Algorithm::cma_es});
  add_search("best-of-both", {.algorithm = Algorithm::genetic});
  const Index trade_offs = suite.size(4096, 512);
  suite.add("search", "nsga2", [=](Context& ctx) {
    return search(ctx, trade_offs, per_row(SquaredDistances{}), {.goals = std::vector(2, Goal::minimize)});
  });
  const Index rows = suite.size(1 << 16, 1 << 13);
  suite.add("formula", "rastrigin20", [=](Context& ctx) { return evaluate_formula(ctx, rows); });
}

}  // namespace incerta::bench
