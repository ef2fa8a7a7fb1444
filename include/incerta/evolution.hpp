#pragma once

// Genetic algorithms whose population stays on the context's device.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include "incerta/attributes.hpp"
#include "incerta/context.hpp"
#include "incerta/random.hpp"
#include "incerta/view.hpp"

namespace incerta {

/// 64 genes of a bit genome: gene g is bit g % 64 of word g / 64. Bits past the last gene are always 0.
using Word = std::uint64_t;

INCERTA_HOST_DEVICE inline int count_ones(Word word) {
#ifdef __CUDA_ARCH__
  return __popcll(word);
#else
  return __builtin_popcountll(word);
#endif
}

/// The set of genomes to search. `Gene` is float or double here, and `Word` below.
template <class Gene>
struct Space {
  /// The least and greatest value of each gene.
  std::vector<Gene> lower, upper;

  Space(std::vector<Gene> least, std::vector<Gene> greatest) : lower(std::move(least)), upper(std::move(greatest)) {}
  Space(Index genes, Gene least, Gene greatest)
      : lower(static_cast<std::size_t>(genes > 0 ? genes : 0), least), upper(lower.size(), greatest) {}
};

template <>
struct Space<Word> {
  Index genes = 0;
};

using Bits = Space<Word>;
template <class Real>
using Reals = Space<Real>;

/// Genomes that need a fitness.
template <class Gene>
struct Batch {
  /// [individuals, genes or words], contiguous, on the context's device.
  View<const Gene, 2> genomes;
  /// [individuals], to be filled. NaN marks an individual that loses to all others.
  View<double> fitness;
  /// The place of row 0 in the population.
  Index first = 0;
  Index generation = 0;
  std::uint64_t seed = 0;

  /// A stream for a noisy fitness, which no other individual, generation or operator shares.
  [[nodiscard]] INCERTA_HOST_DEVICE RandomStream random(Index row) const {
    return {seed, static_cast<std::uint32_t>(first + row), static_cast<std::uint32_t>(generation)};
  }
};

/// On the CPU it gets cache-sized batches, from several threads at once, each with a context of its own.
/// On CUDA it gets a whole generation, and enqueues its work on `ctx.stream()`. See also per_row.cuh.
template <class Gene>
using Fitness = std::function<void(Context& ctx, const Batch<Gene>& batch)>;

/// Up to 2^31 - 1 genomes of up to 2^31 - 1 genes, with the best one seen so far. `evolve` advances it.
template <class Gene>
class INCERTA_API Population {
 public:
  /// Drawn uniformly from `space`. The seed also decides every later generation.
  Population(Context& ctx, const Space<Gene>& space, Index size, std::uint64_t seed = 0);
  /// A copy of `genomes` [individuals, genes or words]. One outside `space` is refused.
  Population(Context& ctx, const Space<Gene>& space, const View<const Gene, 2>& genomes, std::uint64_t seed = 0);
  Population(Population&& other) noexcept;
  Population& operator=(Population&& other) noexcept;
  ~Population();

  /// [individuals, genes or words] on the device, valid until the next `evolve`.
  [[nodiscard]] View<const Gene, 2> genomes() const;
  /// [individuals] on the device, valid until the next `evolve`; empty before the first.
  [[nodiscard]] View<const double> fitness() const;

  struct INCERTA_PRIVATE State;
  /// For the library's own use.
  [[nodiscard]] State& state() { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

enum class Goal { maximize, minimize };

enum class Selection {
  /// The best of `tournament_size` individuals, drawn with replacement.
  tournament,
  /// In proportion to fitness, which must be finite, not negative, and maximised. Uniform if all are 0.
  roulette,
};

enum class Crossover { uniform, one_point };

struct EvolveProgress {
  /// Counted over every `evolve` of this population.
  Index generations = 0;
  Index evaluations = 0;
  /// The best fitness evaluated so far.
  double fitness = 0;
};

template <class Gene>
struct EvolveResult : EvolveProgress {
  /// The genome that had that fitness, on the host.
  std::vector<Gene> best;
};

struct EvolveOptions {
  Index generations = 100;
  Goal goal = Goal::maximize;
  Selection selection = Selection::tournament;
  int tournament_size = 2;
  Crossover crossover = Crossover::uniform;
  /// The probability that a child has two parents; otherwise it copies one.
  double crossover_rate = 1;
  /// The probability that a gene mutates; by default 1 / genes. A bit flips. A real gene takes a Gaussian step,
  /// and stops at its bound.
  std::optional<double> mutation_rate{};
  /// The Gaussian step's standard deviation, as a share of the gene's range.
  double mutation_scale = 0.05;
  /// This many of the best pass to the next generation unchanged, and are not evaluated again.
  Index elites = 1;
  /// Called after each generation, which makes CUDA wait for it. Returning false stops the run.
  std::function<bool(const EvolveProgress&)> progress{};
};

/// Evaluates the population if it is new, then breeds `options.generations` more generations. Keep one fitness and
/// goal for a population. Throws if every fitness so far is NaN. Blocks at the end.
/// One seed gives the same bits on one back end and machine, whatever the thread count or the split into calls.
template <class Gene>
INCERTA_API EvolveResult<Gene> evolve(Context& ctx, const std::type_identity_t<Fitness<Gene>>& fitness,
                                      Population<Gene>& population, const EvolveOptions& options = {});

}  // namespace incerta
