#pragma once

// The sampler's chains, called walkers here to keep them apart from Markov chains given as matrices. A walker is a
// state machine: each step takes the log density at the position it asked for, and asks for the next.

#include <cstdint>

#include "incerta/sampling.hpp"
#include "kernels/core/backend.hpp"
#include "kernels/core/fault.hpp"

namespace incerta::inline sampling {

/// What all walkers share.
struct WalkRules {
  std::uint64_t seed;
  int dimensions;
  int warmup;
  /// 0 for HMC.
  int max_depth;
  int steps;
  bool dense;
  double target_acceptance;
  double first_step_size;
};

/// A walker's numbers. All zero, it is fresh.
struct Walker {
  enum class Phase : int { fresh, starting, resting, moving };

  Phase phase;
  /// Draws finished, warm-up included.
  int iteration;
  /// Steps of this trajectory, or starting points tried.
  int leaps;
  /// NUTS: the doublings finished, and the leaves of the present one. HMC: `leaves` is the length of the path.
  int depth;
  int leaves;
  /// Draws in the present window of warm-up, and how often the step size has changed course in it.
  int window_draws;
  int reversals;
  bool step_was_rising;
  bool backward;

  double step_size;
  double log_step_sum;
  double first_energy;
  double acceptance_sum;
  /// The sums of exp(first energy - energy) over the tree and over the doubling.
  double tree_weight;
  double subtree_weight;
  double draw_log_density;
  double candidate_log_density;

  Index gradients;
  int divergences;
  int saturated;
  double kept_acceptance_sum;
};

/// A walker's vectors, each of `dimensions` numbers. Momenta are whitened, so kinetic energy is half their square.
enum class Slot : int {
  momentum,
  draw,
  draw_gradient,
  /// The doubling's choice so far.
  candidate,
  candidate_gradient,
  /// The end of the trajectory that is not moving.
  far_position,
  far_gradient,
  far_momentum,
  /// The moving end's momentum before this doubling, and the sum of momenta up to there.
  near_momentum,
  tree_sum,
  subtree_sum,
  /// The square root of the diagonal of the inverse mass matrix.
  scale,
  position_mean,
  position_squares,
  gradient_mean,
  gradient_squares,
  /// Then three for each level of the tree; and with a dense mass matrix its factor, the transpose, and a scatter.
  levels,
};

template <class Real>
struct Walkers {
  WalkRules rules;
  /// The number among all chains of the first one here.
  Index first;
  Index count;
  /// A walker rests once it has finished this many draws.
  int limit;

  Walker* states;
  Real* vectors;
  /// The batch that the density sees.
  Real* positions;
  Real* gradients;
  double* log_densities;
  std::int32_t* moving;

  Input<2> start;
  /// [all chains, room, dimensions]. Draw d goes to d % room.
  View<Real, 3> draws;
  FaultSink faults;

  [[nodiscard]] INCERTA_HOST_DEVICE int pitch() const { return static_cast<int>(round_up(rules.dimensions, 8)); }
  [[nodiscard]] INCERTA_HOST_DEVICE Index vector_room() const {
    return Index{pitch()} * (static_cast<int>(Slot::levels) + 3 * rules.max_depth + (rules.dense ? 3 * pitch() : 0));
  }
};

/// Takes each walker one step on. Returns false if all are known to be resting; a GPU does not wait to find out.
template <class Real>
bool step_walkers(Cpu cpu, const Walkers<Real>& walkers);
template <class Real>
bool step_walkers(Cuda cuda, const Walkers<Real>& walkers);

/// Sums over walkers.
struct WalkProgress {
  Index draws_left;
  Index most_left;

  INCERTA_HOST_DEVICE WalkProgress operator+(const WalkProgress& other) const {
    return {draws_left + other.draws_left, larger(most_left, other.most_left)};
  }
};

struct ProgressOfWalker {
  const Walker* states;
  Index iterations;

  INCERTA_HOST_DEVICE WalkProgress operator()(Index i) const {
    return {iterations - states[i].iteration, iterations - states[i].iteration};
  }
};

}  // namespace incerta::inline sampling
