#pragma once

// Which algorithm makes each generation, and when either starts afresh. It depends on the generations so far, and never
// on a limit, so a search gives the same bits however it is split into calls.

#include "kernels/evolution/cma/sampling.hpp"

namespace incerta::inline evolution {

/// What the options let a schedule do.
struct Methods {
  bool breeds;
  bool samples;
  bool restarts;
  /// Whether breeding mutates, and so can still move once its population is alike.
  bool mutates;
  bool splits;

  [[nodiscard]] bool are_shared() const { return breeds && samples; }
};

/// What makes a generation. Checkpoints store the enumerators' values.
enum class Source : Index {
  /// Children of the population, or at first the population itself.
  breeding,
  /// Uniform draws, which replace a population that has converged.
  redrawing,
  /// The samples of one step of CMA-ES, of several, or of a part of one.
  sampling,
};

/// The kinds of restart of CMA-ES. The first two are BIPOP's (Hansen 2009).
enum class Regime : Index {
  /// Ever more samples, which smooth out local optima.
  large,
  /// Few samples from anywhere, for a landscape without a trend.
  small,
  /// A short distance from the best so far, which may be breeding's.
  local,
};

/// Checkpoints store this whole, so a change to it needs a new version of theirs.
struct Schedule {
  /// Set for a population from a checkpoint of version 1, which goes on as it began: without CMA-ES or restarts.
  Index only_breeds = 0;
  /// Whether a new run or population of breeders may split its generations into steps.
  Index splits = 1;
  Source source = Source::breeding;
  /// The generations until the source is next chosen.
  Index turn_left = 0;
  /// The steps of the generation under way that have their fitness.
  Index steps_done = 0;

  struct Breeding {
    /// Its generations in all, and of those, the ones at which the present population was drawn and last improved.
    Index generations = 0;
    Index drawn_at = 0;
    Index improved_at = 0;
    /// The best key of the present population and of any, and its generations when it set that record.
    FitnessKey best = 0;
    FitnessKey record = 0;
    Index record_at = 0;
    Index has_converged = 0;
    /// Beside CMA-ES, the population that breeds is apart, and may be so small that it breeds several times in a
    /// generation. This is 0 until it has been chosen.
    Index steps_per_generation = 0;
  };

  struct Sampling {
    Index generations = 0;
    /// The runs so far, with the present one, and whether that has yet to start.
    Index runs = 0;
    Index is_new = 0;
    /// One of these is 1. Together they say how many samples make an update.
    Index steps_per_generation = 1;
    Index generations_per_step = 1;
    /// The generations of the present run, and its first standard deviation as a share of the bounds.
    Index run_generations = 0;
    double deviation = 0;
    FitnessKey record = 0;
    Index record_at = 0;
    CmaOrigin origin = CmaOrigin::population;
    /// Whether the present run started near a best that breeding had found.
    Index is_polishing = 0;
    /// Whether most of its updates have had an infeasible sample.
    Index is_constrained = 0;
    /// The search's best key when the present run began.
    FitnessKey record_before = 0;
    Regime regime = Regime::small;
    /// The samples an update of the last large run, and each regime's generations.
    Index large_samples = 0;
    Index regime_generations[3] = {};
  };

  Breeding breeding{};
  Sampling sampling{};

  [[nodiscard]] FitnessKey record() const { return larger(breeding.record, sampling.record); }
  [[nodiscard]] Index steps() const {
    return source == Source::sampling   ? sampling.steps_per_generation
           : source == Source::breeding ? larger<Index>(1, breeding.steps_per_generation)
                                        : 1;
  }
  [[nodiscard]] bool is_shared() const { return breeding.steps_per_generation > 0; }
  /// Whether breeding beside CMA-ES has raised its first record within so many of its own generations.
  [[nodiscard]] bool is_breeding_gaining(Index generations) const {
    return is_shared() && breeding.record_at > 1 && breeding.generations - breeding.record_at < generations;
  }
  /// The size of a population that breeds apart, or 0.
  [[nodiscard]] Index breeders(Index individuals) const {
    return is_shared() ? ceil_div(individuals, breeding.steps_per_generation) : 0;
  }
  /// The rows of the step under way, if every row of a generation is new.
  [[nodiscard]] Range step_rows(Index individuals) const {
    const Index first = individuals * steps_done / steps();
    return {first, individuals * (steps_done + 1) / steps() - first};
  }
  /// Whether the numbers fit a population of this size, as those of a damaged checkpoint may not.
  [[nodiscard]] bool fits(Index individuals) const;

  void end_generation() {
    steps_done = 0;
    ++(source == Source::sampling ? sampling.generations : breeding.generations);
    if (source == Source::sampling) ++sampling.run_generations;
  }
  /// Each takes what a turn has left behind.
  void review_breeding(const GenerationSummary& summary, const Methods& methods);
  void review_sampling(const CmaStatus& status, const Methods& methods, Index genes, Index individuals,
                       std::uint64_t seed);
  /// Sizes a new population that breeds apart.
  void plan_breeders(Index genes, Index individuals);
  void begin_turn(const Methods& methods, Backend backend, Index genes, Index individuals);

 private:
  [[nodiscard]] Index steps_of(Index rows, Index individuals) const;
  void credit(Source algorithm, FitnessKey key);
  [[nodiscard]] bool is_breeding_due(Index genes, Index individuals) const;
  void plan_restart(Index genes, Index individuals, std::uint64_t seed);
  void plan_run(Index samples, double deviation, CmaOrigin origin, Index individuals);
};

}  // namespace incerta::inline evolution
