#pragma once

// One step of one walker: multinomial NUTS (Betancourt, 2017) without recursion, or plain HMC.

#include "incerta/random.hpp"
#include "kernels/core/element.hpp"
#include "kernels/core/random_streams.hpp"
#include "kernels/sampling/adaptation.hpp"

namespace incerta::inline sampling {

template <class Real, class Team>
class Transition {
 public:
  /// Every member of the team has its own copy of `state`, and changes it alike.
  INCERTA_HOST_DEVICE Transition(Team team, const Walkers<Real>& all, Index row, Walker& state)
      : all_(all),
        rules_(all.rules),
        chain_(all.first + row),
        w_(state),
        v_{team, all.vectors + row * all.vector_room(), rules_.dimensions, all.pitch()},
        metric_(v_, rules_),
        position_(all.positions + row * rules_.dimensions),
        gradient_(all.gradients + row * rules_.dimensions),
        log_density_(all.log_densities[row]) {}

  /// Says whether it needs the density at a new position.
  INCERTA_HOST_DEVICE bool step() {
    if (w_.phase == Phase::moving) {
      const Ending ending = arrive();
      if (ending != Ending::none) finish_draw(ending);
    } else if (w_.phase != Phase::resting && !settle()) {
      return true;
    }
    if (w_.phase == Phase::resting) {
      if (w_.iteration >= all_.limit) return false;
      begin_draw();
    }
    metric_.kick(time_step() / 2, gradient_, v_[Slot::momentum]);
    metric_.drift(time_step(), v_[Slot::momentum], position_);
    return true;
  }

 private:
  using Phase = Walker::Phase;
  enum class Ending { none, complete, diverged, saturated };

  /// A run of the trajectory: the momenta at its ends, in the order of building, and the sum of all its momenta.
  struct Stretch {
    Real* first;
    Real* last;
    Real* sum;
  };

  [[nodiscard]] INCERTA_HOST_DEVICE PhiloxBlock random(StreamTag tag, int index, int step) const {
    return philox(rules_.seed, {static_cast<std::uint32_t>(index), static_cast<std::uint32_t>(chain_),
                                static_cast<std::uint32_t>(step), tag});
  }
  [[nodiscard]] INCERTA_HOST_DEVICE Real time_step() const {
    return static_cast<Real>(w_.backward ? -w_.step_size : w_.step_size);
  }
  [[nodiscard]] INCERTA_HOST_DEVICE double energy(double log_density) const {
    const Real* momentum = v_[Slot::momentum];
    return 0.5 * v_.team.sum(v_.size, [=](int i) { return momentum[i] * momentum[i]; }) - log_density;
  }

  // Looks for a start whose density and gradient are finite, and says whether it has one.
  INCERTA_HOST_DEVICE bool settle() {
    constexpr int most_tries = 100;
    if (w_.phase == Phase::starting) {
      ++w_.gradients;
      if (std::isfinite(log_density_ + v_.team.sum(v_.size, [&](int i) { return 0 * gradient_[i]; }))) {
        take_as_draw(position_, gradient_, log_density_);
        metric_.reset();
        w_.step_size = rules_.first_step_size;
        w_.phase = Phase::resting;
        return true;
      }
      if (++w_.leaps >= most_tries || all_.start.given()) all_.faults.report(Fault::no_density_at_start, chain_);
    }
    w_.phase = Phase::starting;
    v_.each([&](int i) {
      position_[i] =
          static_cast<Real>(all_.start.given() ? load_real(all_.start, chain_, i)
                                               : 4 * to_uniform(random(chain_start_stream, i, w_.leaps).x) - 2);
    });
    return false;
  }

  INCERTA_HOST_DEVICE void take_as_draw(const Real* position, const Real* gradient, double log_density) {
    v_.copy(position, v_[Slot::draw]);
    v_.copy(gradient, v_[Slot::draw_gradient]);
    w_.draw_log_density = log_density;
  }

  INCERTA_HOST_DEVICE void begin_draw() {
    v_.each([&](int i) {
      const PhiloxBlock bits = random(momentum_stream, i, w_.iteration);
      const Real momentum = to_normal(bits.x, bits.y);
      v_[Slot::momentum][i] = v_[Slot::far_momentum][i] = v_[Slot::near_momentum][i] = v_[Slot::tree_sum][i] = momentum;
      position_[i] = v_[Slot::far_position][i] = v_[Slot::draw][i];
      gradient_[i] = v_[Slot::far_gradient][i] = v_[Slot::draw_gradient][i];
    });
    const PhiloxBlock bits = random(path_stream, 0, w_.iteration);
    w_.phase = Phase::moving;
    w_.first_energy = energy(w_.draw_log_density);
    w_.leaps = w_.depth = 0;
    w_.leaves =
        rules_.max_depth > 0 ? 0 : (rules_.steps + 1) / 2 + static_cast<int>(to_below(bits.y, rules_.steps + 1));
    w_.backward = (bits.x & 1) != 0;
    w_.acceptance_sum = w_.subtree_weight = 0;
    w_.tree_weight = 1;
  }

  // Completes the leapfrog step, now that its gradient is known.
  INCERTA_HOST_DEVICE Ending arrive() {
    constexpr double divergence = 1000;
    constexpr double greatest_log_weight = 600;  // Only a walker far from the posterior gains so much.
    metric_.kick(time_step() / 2, gradient_, v_[Slot::momentum]);
    ++w_.leaps;
    ++w_.gradients;
    const double error = energy(log_density_) - w_.first_energy;
    if (!std::isfinite(error) || error > divergence) return Ending::diverged;
    const double weight = std::exp(smaller(-error, greatest_log_weight));
    const PhiloxBlock bits = random(leaf_stream, w_.leaps, w_.iteration);
    return rules_.max_depth > 0 ? extend_tree(weight, bits) : extend_path(weight, bits);
  }

  INCERTA_HOST_DEVICE Ending extend_path(double weight, PhiloxBlock bits) {
    if (w_.leaps < w_.leaves) return Ending::none;
    w_.acceptance_sum = w_.leaps * smaller(weight, 1.0);
    if (to_uniform(bits.x) < weight) take_as_draw(position_, gradient_, log_density_);
    return Ending::complete;
  }

  [[nodiscard]] INCERTA_HOST_DEVICE Stretch waiting_at(int level) const {
    Real* first = v_[Slot::levels] + Index{3} * level * v_.pitch;
    return {first, first + v_.pitch, first + 2 * v_.pitch};
  }

  // The leaves of a doubling merge as the bits of a counter carry: a finished subtree waits at its level for its
  // sibling.
  INCERTA_HOST_DEVICE Ending extend_tree(double weight, PhiloxBlock bits) {
    w_.acceptance_sum += smaller(weight, 1.0);
    w_.subtree_weight += weight;
    if (to_uniform(bits.x) * w_.subtree_weight <= weight) {
      v_.copy(position_, v_[Slot::candidate]);
      v_.copy(gradient_, v_[Slot::candidate_gradient]);
      w_.candidate_log_density = log_density_;
    }

    Real* momentum = v_[Slot::momentum];
    Stretch newest{momentum, momentum, momentum};
    int level = 0;
    for (; (w_.leaves >> level & 1) != 0; ++level) {
      const Stretch older = waiting_at(level);
      if (turns_back(older, newest, level, v_[Slot::subtree_sum])) return Ending::complete;
      newest = {older.first, momentum, v_[Slot::subtree_sum]};
    }
    ++w_.leaves;
    if (level == w_.depth) return finish_doubling(newest, bits);
    const Stretch waiting = waiting_at(level);
    v_.each([=](int i) {
      waiting.first[i] = newest.first[i];
      waiting.last[i] = momentum[i];
      waiting.sum[i] = newest.sum[i];
    });
    return Ending::none;
  }

  INCERTA_HOST_DEVICE Ending finish_doubling(const Stretch& subtree, PhiloxBlock bits) {
    if (to_uniform(bits.y) * w_.tree_weight < w_.subtree_weight) {
      take_as_draw(v_[Slot::candidate], v_[Slot::candidate_gradient], w_.candidate_log_density);
    }
    const Stretch tree{v_[Slot::far_momentum], v_[Slot::near_momentum], v_[Slot::tree_sum]};
    if (turns_back(tree, subtree, w_.depth, tree.sum)) return Ending::complete;
    if (++w_.depth == rules_.max_depth) return Ending::saturated;

    w_.tree_weight += w_.subtree_weight;
    w_.subtree_weight = 0;
    w_.leaves = 0;
    if ((bits.z & 1) != 0) {
      w_.backward = !w_.backward;
      exchange(position_, v_[Slot::far_position]);
      exchange(gradient_, v_[Slot::far_gradient]);
      exchange(v_[Slot::momentum], v_[Slot::far_momentum]);
    }
    v_.copy(v_[Slot::momentum], v_[Slot::near_momentum]);
    return Ending::none;
  }

  INCERTA_HOST_DEVICE void exchange(Real* one, Real* other) const {
    v_.each([=](int i) {
      const Real kept = one[i];
      one[i] = other[i];
      other[i] = kept;
    });
  }

  // Whether a + b points against the momentum at either end.
  INCERTA_HOST_DEVICE bool opposes(const Real* a, const Real* b, const Real* first, const Real* last) const {
    const Real along_first = v_.team.sum(v_.size, [=](int i) { return (a[i] + b[i]) * first[i]; });
    const Real along_last = v_.team.sum(v_.size, [=](int i) { return (a[i] + b[i]) * last[i]; });
    return along_first <= 0 || along_last <= 0;
  }

  // Joins two stretches of 2^level leaves. Each is also tried with the other's nearest leaf, or a turn at the seam
  // would be missed.
  INCERTA_HOST_DEVICE bool turns_back(const Stretch& older, const Stretch& newer, int level, Real* joint_sum) const {
    if (opposes(older.sum, newer.sum, older.first, newer.last)) return true;
    if (level > 0 && (opposes(older.sum, newer.first, older.first, newer.first) ||
                      opposes(older.last, newer.sum, older.last, newer.last))) {
      return true;
    }
    v_.each([=](int i) { joint_sum[i] = older.sum[i] + newer.sum[i]; });
    return false;
  }

  INCERTA_HOST_DEVICE void finish_draw(Ending ending) {
    const double acceptance = w_.acceptance_sum / w_.leaps;
    const int kept = w_.iteration++ - rules_.warmup;
    w_.phase = Phase::resting;
    if (kept < 0) return adapt(acceptance);
    w_.kept_acceptance_sum += acceptance;
    w_.divergences += ending == Ending::diverged ? 1 : 0;
    w_.saturated += ending == Ending::saturated ? 1 : 0;
    const int place = kept % static_cast<int>(all_.draws.shape[1]);
    v_.each([&](int i) { all_.draws(chain_, place, i) = v_[Slot::draw][i]; });
  }

  INCERTA_HOST_DEVICE void adapt(double acceptance) {
    const WarmupSchedule schedule{rules_.warmup};
    adapt_step_size(w_, acceptance, rules_.target_acceptance);
    if (w_.iteration <= schedule.last_window_end()) metric_.observe(++w_.window_draws);
    if (schedule.ends_window(w_.iteration)) {
      const double stiffness = metric_.stiffness();
      metric_.learn(w_.window_draws);
      if (const double ease = stiffness / metric_.stiffness(); ease > 0 && std::isfinite(ease)) w_.step_size *= ease;
      w_.window_draws = w_.reversals = 0;
    }
    if (w_.iteration > rules_.warmup - schedule.averaged()) w_.log_step_sum += std::log(w_.step_size);
    if (w_.iteration == rules_.warmup) w_.step_size = std::exp(w_.log_step_sum / schedule.averaged());
  }

  const Walkers<Real>& all_;
  const WalkRules& rules_;
  Index chain_;
  Walker& w_;
  WalkerVectors<Real, Team> v_;
  Metric<Real, Team> metric_;
  Real* position_;
  Real* gradient_;
  double log_density_;
};

}  // namespace incerta::inline sampling
