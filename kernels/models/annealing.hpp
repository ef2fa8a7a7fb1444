#pragma once

// The steps of a sequential Monte Carlo sampler (Del Moral, Doucet and Jasra 2006). Its chains move in lockstep, by
// Hamiltonian Monte Carlo with leapfrog steps, under
//   temperature * density + (1 - temperature) * log reference.
// Momenta are standard normal, and a triangular or diagonal factor of the chains' covariance turns them into
// velocities.

#include <cmath>

#include "incerta/random.hpp"
#include "kernels/core/element.hpp"
#include "kernels/core/indexing.hpp"
#include "kernels/core/random_streams.hpp"

namespace incerta::inline models {

template <class Real>
struct Particles {
  Real* positions;        ///< [chains, dimensions]
  Real* gradients;        ///< [chains, dimensions]
  double* log_densities;  ///< [chains]
};

template <class Real>
struct Annealing {
  enum class Task { start, copy_parent, begin_trajectory, kick, drift, accept };

  Task task;
  Index chains;
  Index size;
  std::uint64_t seed;
  /// [dimensions]: the reference Gaussian.
  const double* centre;
  const double* scale;
  /// [2, dimensions, dimensions or 1]: a covariance factor for each half of the chains.
  const double* factors;
  bool dense;
  Particles<Real> current;
  Particles<Real> proposal;
  /// [chains, dimensions]
  double* momenta;
  /// [chains] each.
  double* step_sizes;
  double* energies;
  double* acceptances;
  const Index* parents;
  double temperature;
  double step_size;
  /// The number of the trajectory, and the part of a step that a kick takes.
  Index trajectory;
  double step_fraction;

  [[nodiscard]] bool per_chain() const { return task == Task::begin_trajectory || task == Task::accept; }

  INCERTA_HOST_DEVICE void operator()(Index at) const {
    switch (task) {
      case Task::start: return start(at / size, at % size);
      case Task::copy_parent: return copy(current, parents[at / size], proposal, at / size, at % size);
      case Task::begin_trajectory: return begin_trajectory(at);
      case Task::kick: return kick(at / size, at % size);
      case Task::drift: return drift(at / size, at % size);
      case Task::accept: return accept(at);
    }
  }

 private:
  [[nodiscard]] INCERTA_HOST_DEVICE PhiloxBlock random(Index chain, Index j, StreamTag tag) const {
    return philox(seed, {static_cast<std::uint32_t>(j), static_cast<std::uint32_t>(chain),
                         static_cast<std::uint32_t>(trajectory), tag});
  }

  [[nodiscard]] INCERTA_HOST_DEVICE double factor(Index chain, Index row, Index column) const {
    const Index own = (2 * chain >= chains ? size : 0) + row;
    return factors[dense ? own * size + column : own];
  }

  INCERTA_HOST_DEVICE void start(Index chain, Index j) const {
    const PhiloxBlock bits = random(chain, j, annealing_start_stream);
    current.positions[chain * size + j] = static_cast<Real>(centre[j] + scale[j] * to_normal(bits.x, bits.y));
  }

  INCERTA_HOST_DEVICE void copy(const Particles<Real>& from, Index source, const Particles<Real>& to, Index chain,
                                Index j) const {
    to.positions[chain * size + j] = from.positions[source * size + j];
    to.gradients[chain * size + j] = from.gradients[source * size + j];
    if (j == 0) to.log_densities[chain] = from.log_densities[source];
  }

  [[nodiscard]] INCERTA_HOST_DEVICE double proposal_energy(Index chain) const {
    double squares = 0;
    for (Index j = 0; j < size; ++j) {
      const double z = (proposal.positions[chain * size + j] - centre[j]) / scale[j];
      squares += (1 - temperature) * z * z + momenta[chain * size + j] * momenta[chain * size + j];
    }
    return squares / 2 - temperature * proposal.log_densities[chain];
  }

  // Step sizes vary, so that no path is periodic and a chain in a narrow place still moves.
  INCERTA_HOST_DEVICE void begin_trajectory(Index chain) const {
    for (Index j = 0; j < size; ++j) {
      const PhiloxBlock bits = random(chain, j, annealing_momentum_stream);
      momenta[chain * size + j] = to_normal(bits.x, bits.y);
      copy(current, chain, proposal, chain, j);
    }
    constexpr double least_fraction = 0.1;
    step_sizes[chain] =
        step_size * (least_fraction + (1 - least_fraction) * to_uniform(random(chain, 0, annealing_step_stream).x));
    energies[chain] = proposal_energy(chain);
  }

  INCERTA_HOST_DEVICE void kick(Index chain, Index j) const {
    double force = 0;
    for (Index i = j; i < (dense ? size : j + 1); ++i) {
      const Index at = chain * size + i;
      const double reference_gradient = (centre[i] - proposal.positions[at]) / (scale[i] * scale[i]);
      force += factor(chain, i, j) * (temperature * proposal.gradients[at] + (1 - temperature) * reference_gradient);
    }
    // A huge force is dropped to keep the path finite. Any function of the position keeps it reversible.
    constexpr double greatest_force = 1e8;
    if (std::fabs(force) < greatest_force) momenta[chain * size + j] += step_fraction * step_sizes[chain] * force;
  }

  INCERTA_HOST_DEVICE void drift(Index chain, Index j) const {
    double velocity = 0;
    for (Index i = dense ? 0 : j; i <= j; ++i) velocity += factor(chain, j, i) * momenta[chain * size + i];
    proposal.positions[chain * size + j] += static_cast<Real>(step_sizes[chain] * velocity);
  }

  INCERTA_HOST_DEVICE void accept(Index chain) const {
    const double log_ratio = energies[chain] - proposal_energy(chain);
    const double probability = std::isfinite(log_ratio) ? std::exp(smaller(log_ratio, 0.0)) : 0;
    acceptances[chain] = probability;
    if (!(to_uniform(random(chain, 0, annealing_step_stream).y) < probability)) return;
    for (Index j = 0; j < size; ++j) copy(proposal, chain, current, chain, j);
  }
};

}  // namespace incerta::inline models
