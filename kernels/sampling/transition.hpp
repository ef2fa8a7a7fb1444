#pragma once

// One leapfrog step of one chain: multinomial NUTS (Betancourt, 2017) without recursion, or plain HMC.

#include "incerta/random.hpp"
#include "kernels/core/element.hpp"
#include "kernels/core/random_streams.hpp"
#include "kernels/sampling/adaptation.hpp"

namespace incerta::inline sampling {

template <class Real, class Team>
class Transition {
 public:
  /// Every member of the team has its own copy of `state`, and changes it alike.
  INCERTA_HOST_DEVICE Transition(Team team, const ChainGroup<Real>& group, Index row, ChainState& state)
      : group_(group),
        config_(group.config),
        chain_(group.first + row),
        state_(state),
        v_{team, group.vectors + row * group.vector_room(), config_.dimensions, group.pitch()},
        metric_(v_, group.mass, chain_, state.is_straggler),
        position_(group.positions + row * config_.dimensions),
        gradient_(group.gradients + row * config_.dimensions) {}

  /// Takes the log density at the position that the chain asked for, and says whether it asks for another.
  INCERTA_HOST_DEVICE bool step(double log_density) {
    log_density_ = log_density;
    if (state_.phase == Phase::integrating) {
      const Outcome outcome = finish_leapfrog();
      if (outcome != Outcome::none) finish_draw(outcome);
    } else if (state_.phase != Phase::idle && !initialize()) {
      return true;
    }
    if (state_.phase == Phase::idle) {
      if (state_.iteration >= group_.limit) return false;
      begin_draw();
    }
    metric_.kick_and_drift(static_cast<Real>(state_.half_kick), static_cast<Real>(state_.drift), position_);
    return true;
  }

 private:
  using Phase = ChainState::Phase;
  enum class Outcome { none, complete, diverged, saturated };

  /// A run of the trajectory: the momenta at its ends, in the order of building, and the sum of all its momenta.
  struct Subtree {
    Real* first;
    Real* last;
    Real* sum;
  };

  [[nodiscard]] INCERTA_HOST_DEVICE PhiloxBlock random(StreamTag tag, int index, int step) const {
    const Index owner = tag == chain_start_stream ? chain_ / config_.superchain_size : chain_;
    return philox(config_.seed, {static_cast<std::uint32_t>(index), static_cast<std::uint32_t>(owner),
                                 static_cast<std::uint32_t>(step), tag});
  }
  [[nodiscard]] INCERTA_HOST_DEVICE double energy(double log_density) const {
    const Real* momentum = v_[Slot::momentum];
    return 0.5 * v_.team.sum(v_.size, [=](int i) { return momentum[i] * momentum[i]; }) - log_density;
  }

  // Looks for a start whose density and gradient are finite, and says whether it has one.
  INCERTA_HOST_DEVICE bool initialize() {
    constexpr int most_tries = 100;
    if (state_.phase == Phase::starting) {
      ++state_.gradients;
      if (std::isfinite(log_density_ + v_.team.sum(v_.size, [&](int i) { return 0 * gradient_[i]; }))) {
        take_as_draw(position_, gradient_, log_density_, 0);
        if (state_.iteration == 0) state_.step_size = config_.first_step_size;
        state_.phase = Phase::idle;
        return true;
      }
      ++state_.leapfrog_steps;
      if (state_.leapfrog_steps >= most_tries || group_.start.given())
        group_.faults.report(Fault::no_density_at_start, chain_);
    }
    state_.phase = Phase::starting;
    if (state_.iteration > 0) {
      v_.copy(group_.window.restart, position_);
      return false;
    }
    constexpr int start_radius = 2;
    v_.each([&](int i) {
      position_[i] = static_cast<Real>(
          group_.start.given()
              ? load_real(group_.start, chain_, i)
              : 2 * start_radius * to_uniform(random(chain_start_stream, i, state_.leapfrog_steps).x) - start_radius);
    });
    return false;
  }

  INCERTA_HOST_DEVICE void take_as_draw(const Real* position, const Real* gradient, double log_density,
                                        double hamiltonian) {
    v_.copy(position, v_[Slot::draw]);
    v_.copy(gradient, v_[Slot::draw_gradient]);
    state_.draw_log_density = log_density;
    state_.draw_energy = hamiltonian;
  }

  INCERTA_HOST_DEVICE void begin_draw() {
    metric_.set_force(v_[Slot::draw_gradient], v_[Slot::force]);
    v_.each([&](int i) {
      const PhiloxBlock bits = random(momentum_stream, i, state_.iteration);
      const Real momentum = to_normal(bits.x, bits.y);
      v_[Slot::tree_sum][i] = momentum;
      v_[Slot::near_momentum][i] = momentum;
      v_[Slot::far_momentum][i] = momentum;
      v_[Slot::momentum][i] = momentum;
      const Real position = v_[Slot::draw][i];
      v_[Slot::far_position][i] = position;
      position_[i] = position;
      v_[Slot::far_force][i] = v_[Slot::force][i];
    });
    const PhiloxBlock bits = random(path_stream, 0, state_.iteration);
    state_.phase = Phase::integrating;
    state_.first_energy = energy(state_.draw_log_density);
    state_.draw_energy = state_.first_energy;
    state_.is_rough = false;
    state_.leapfrog_steps = 0;
    state_.depth = 0;
    state_.leaves =
        config_.max_depth > 0 ? 0 : (config_.steps + 1) / 2 + static_cast<int>(to_below(bits.y, config_.steps + 1));
    if (group_.window.first > 0 && state_.iteration < config_.warmup) update_typicality();
    set_step_times();
    if ((bits.x & 1) != 0) reverse_time();
    state_.acceptance_sum = 0;
    state_.subtree_weight = 0;
    state_.tree_weight = 1;
  }

  // Trigonometric fitting. With a drift of sin(a) and half kicks of tan(a / 2), a leapfrog step rotates a standard
  // normal exactly, by the angle a. The energy's error then comes only from how the whitened posterior differs from
  // that. Any such times keep the step reversible and preserve volume.
  INCERTA_HOST_DEVICE void set_step_times() {
    constexpr double longest_fitted_step = 1.3;  // Three such steps already make a U-turn.
    double cosine = 1;                           // Of a / 2.
    if (state_.typicality > 0.5F) {
      state_.step_size = smaller(state_.step_size, longest_fitted_step);
      cosine = std::sqrt(1 - state_.step_size * state_.step_size / 4);
    }
    state_.drift = state_.step_size * cosine;
    state_.half_kick = state_.step_size / (2 * cosine);
  }

  // A fitted step gains energy as it falls down a slope, so a chain in the tails would reject it. There the force is
  // far greater than a standard normal's, whose squares add up to about the dimensions.
  INCERTA_HOST_DEVICE void update_typicality() {
    constexpr float newest_share = 0.2F;
    const Real* force = v_[Slot::force];
    const Real squares = v_.team.sum(v_.size, [=](int i) { return force[i] * force[i]; });
    const auto greatest_typical_squares = static_cast<Real>(2 * v_.size + 10);
    const bool is_typical = squares < greatest_typical_squares;
    state_.typicality += newest_share * ((is_typical ? 1.0F : 0.0F) - state_.typicality);
  }

  INCERTA_HOST_DEVICE void reverse_time() {
    state_.drift = -state_.drift;
    state_.half_kick = -state_.half_kick;
  }

  // Completes the leapfrog step, now that its gradient is known.
  INCERTA_HOST_DEVICE Outcome finish_leapfrog() {
    constexpr double divergent_error = 1000;
    constexpr double greatest_log_weight = 600;  // Only a chain far from the posterior gains so much.
    constexpr double rough_error = 10;
    const auto half_kick = static_cast<Real>(state_.half_kick);
    const Real* force = v_[Slot::force];
    Real* momentum = v_[Slot::momentum];
    metric_.set_force(gradient_, v_[Slot::force]);
    const Real squares = v_.team.sum(v_.size, [=](int i) {
      momentum[i] += half_kick * force[i];
      return momentum[i] * momentum[i];
    });
    ++state_.leapfrog_steps;
    ++state_.gradients;
    energy_ = 0.5 * squares - log_density_;
    const double error = energy_ - state_.first_energy;
    if (!(error < rough_error)) state_.is_rough = true;
    if (!std::isfinite(error) || error > divergent_error) return Outcome::diverged;
    const double weight = std::exp(smaller(-error, greatest_log_weight));
    const PhiloxBlock bits = random(leaf_stream, state_.leapfrog_steps, state_.iteration);
    return config_.max_depth > 0 ? extend_tree(weight, bits) : extend_path(weight, bits);
  }

  // Plain HMC: the Metropolis test at the end of the path.
  INCERTA_HOST_DEVICE Outcome extend_path(double weight, PhiloxBlock bits) {
    if (state_.leapfrog_steps < state_.leaves) return Outcome::none;
    state_.acceptance_sum = state_.leapfrog_steps * smaller(weight, 1.0);
    if (to_uniform(bits.x) < weight) take_as_draw(position_, gradient_, log_density_, energy_);
    return Outcome::complete;
  }

  [[nodiscard]] INCERTA_HOST_DEVICE Subtree checkpoint_at(int level) const {
    Real* first = v_[Slot::levels] + Index{3} * level * v_.pitch;
    return {first, first + v_.pitch, first + 2 * v_.pitch};
  }

  // NUTS: the leaves of a doubling merge as the bits of a counter carry. A finished subtree waits for its sibling in
  // its level's checkpoint.
  INCERTA_HOST_DEVICE Outcome extend_tree(double weight, PhiloxBlock bits) {
    state_.acceptance_sum += smaller(weight, 1.0);
    state_.subtree_weight += weight;
    if (to_uniform(bits.x) * state_.subtree_weight <= weight) {
      v_.copy(position_, v_[Slot::candidate]);
      v_.copy(gradient_, v_[Slot::candidate_gradient]);
      state_.candidate_log_density = log_density_;
      state_.candidate_energy = energy_;
    }

    Real* momentum = v_[Slot::momentum];
    Subtree newest{momentum, momentum, momentum};
    int level = 0;
    for (; (state_.leaves >> level & 1) != 0; ++level) {
      const Subtree older = checkpoint_at(level);
      if (is_u_turn(older, newest, level, v_[Slot::subtree_sum])) return Outcome::complete;
      newest = {older.first, momentum, v_[Slot::subtree_sum]};
    }
    ++state_.leaves;
    if (level == state_.depth) return finish_doubling(newest, bits);
    const Subtree checkpoint = checkpoint_at(level);
    v_.each([=](int i) {
      checkpoint.first[i] = newest.first[i];
      checkpoint.last[i] = momentum[i];
      checkpoint.sum[i] = newest.sum[i];
    });
    return Outcome::none;
  }

  INCERTA_HOST_DEVICE Outcome finish_doubling(const Subtree& subtree, PhiloxBlock bits) {
    if (to_uniform(bits.y) * state_.tree_weight < state_.subtree_weight) {
      take_as_draw(v_[Slot::candidate], v_[Slot::candidate_gradient], state_.candidate_log_density,
                   state_.candidate_energy);
    }
    const Subtree tree{v_[Slot::far_momentum], v_[Slot::near_momentum], v_[Slot::tree_sum]};
    const int level = state_.depth++;
    if (is_u_turn(tree, subtree, level, tree.sum)) return Outcome::complete;
    if (state_.depth == group_.window.max_depth) return Outcome::saturated;

    state_.tree_weight += state_.subtree_weight;
    state_.subtree_weight = 0;
    state_.leaves = 0;
    if ((bits.z & 1) != 0) {
      reverse_time();
      swap_vectors(position_, v_[Slot::far_position]);
      swap_vectors(v_[Slot::force], v_[Slot::far_force]);
      swap_vectors(v_[Slot::momentum], v_[Slot::far_momentum]);
    }
    v_.copy(v_[Slot::momentum], v_[Slot::near_momentum]);
    return Outcome::none;
  }

  INCERTA_HOST_DEVICE void swap_vectors(Real* one, Real* other) const {
    v_.each([=](int i) {
      const Real kept = one[i];
      one[i] = other[i];
      other[i] = kept;
    });
  }

  // Whether a + b points against the momentum at either end.
  INCERTA_HOST_DEVICE bool points_backward(const Real* a, const Real* b, const Real* first, const Real* last) const {
    const Real along_first = v_.team.sum(v_.size, [=](int i) { return (a[i] + b[i]) * first[i]; });
    const Real along_last = v_.team.sum(v_.size, [=](int i) { return (a[i] + b[i]) * last[i]; });
    return along_first <= 0 || along_last <= 0;
  }

  // Whether two adjacent subtrees of 2^level leaves make a U-turn. If not, it writes the sum of their momenta to
  // `joint_sum`. Each is also tried with the other's nearest leaf, or a turn between them would be missed.
  INCERTA_HOST_DEVICE bool is_u_turn(const Subtree& older, const Subtree& newer, int level, Real* joint_sum) const {
    if (points_backward(older.sum, newer.sum, older.first, newer.last)) return true;
    if (level > 0 && (points_backward(older.sum, newer.first, older.first, newer.first) ||
                      points_backward(older.last, newer.sum, older.last, newer.last))) {
      return true;
    }
    v_.each([=](int i) { joint_sum[i] = older.sum[i] + newer.sum[i]; });
    return false;
  }

  INCERTA_HOST_DEVICE void finish_draw(Outcome outcome) {
    const double acceptance = state_.acceptance_sum / state_.leapfrog_steps;
    const int kept = state_.iteration - config_.warmup;
    ++state_.iteration;
    state_.phase = Phase::idle;
    if (kept < 0) return adapt(acceptance);
    state_.kept_acceptance_sum += acceptance;
    state_.divergences += outcome == Outcome::diverged ? 1 : 0;
    state_.saturated += outcome == Outcome::saturated ? 1 : 0;
    const int place = kept % static_cast<int>(group_.draws.shape[1]);
    v_.each([&](int i) { group_.draws(chain_, place, i) = v_[Slot::draw][i]; });
    if (group_.statistics == nullptr || !v_.team.leads()) return;
    group_.statistics[chain_ * group_.draws.shape[1] + place] = {.log_density = state_.draw_log_density,
                                                                 .energy = state_.draw_energy,
                                                                 .acceptance = static_cast<float>(acceptance),
                                                                 .leapfrog_steps = state_.leapfrog_steps,
                                                                 .depth = state_.depth,
                                                                 .diverged = outcome == Outcome::diverged};
  }

  INCERTA_HOST_DEVICE void adapt(double acceptance) {
    constexpr int changes_to_settle = 6;
    const WarmupWindow<Real>& window = group_.window;
    if (state_.is_rough && state_.sign_changes >= changes_to_settle) ++state_.rough_draws;
    if (state_.iteration > window.last - window.averaged) {
      state_.log_step_sum += std::log(state_.step_size);
      state_.log_density_sum += state_.draw_log_density;
    }
    adapt_step_size(state_, acceptance, window.target_acceptance);
    if (window.last == config_.warmup) return;
    record_draw(window, v_, chain_, state_.iteration);
    if (state_.iteration == window.last && group_.mass.pooled)
      fit_own_scales(window, v_, chain_, metric_.scales(), state_);
  }

  const ChainGroup<Real>& group_;
  const SamplerConfig& config_;
  Index chain_;
  ChainState& state_;
  ChainVectors<Real, Team> v_;
  Metric<Real, Team> metric_;
  Real* position_;
  Real* gradient_;
  double log_density_ = 0;
  double energy_ = 0;
};

}  // namespace incerta::inline sampling
