#include "host/sampling/stragglers.hpp"

#include <algorithm>
#include <cmath>

namespace incerta::inline sampling {
namespace {

// Log densities that differ by more than this are not both typical of one mode. A Gaussian's has a deviation of
// sqrt(dimensions / 2).
double typical_range(int dimensions) { return 10 + 4 * std::sqrt(dimensions); }

// Where a chain was at the end of a window.
struct WindowLevel {
  double log_density;
  /// Of its mode, up to a constant, as if that were a Gaussian with the chain's own scales.
  double log_mass;
  bool is_climbing;

  WindowLevel(const ChainState& state, const WindowEnd& end)
      : log_density(state.log_density_sum / end.averaged),
        log_mass(log_density + state.own_log_volume),
        is_climbing(state.draw_log_density > log_density + typical_range(end.dimensions)) {}
};

// Until then a chain may be on its way to a mode that no other has found, and its scales say little of its mode's
// volume.
bool has_had_time_to_settle(const WindowEnd& end) {
  constexpr int fewest_draws = 75;
  constexpr int share_to_wait = 6;
  return end.draw >= std::max(fewest_draws, end.warmup / share_to_wait);
}

}  // namespace

// The gradients of one chain that is still in the tails would swamp those of the rest, and the pool's mass matrix would
// keep it there. The pool forms about the chain of greatest density, or later about the settled one of greatest mass.
std::vector<Index> choose_pool(const WindowEnd& end, Index recording_chains, std::span<ChainState> states) {
  const auto rank_of = [&](const ChainState& state) {
    const WindowLevel level(state, end);
    const bool is_settled = has_had_time_to_settle(end) && !level.is_climbing;
    return std::pair(is_settled, is_settled ? level.log_mass : level.log_density);
  };
  const double centre = std::ranges::max(states.first(recording_chains), {}, rank_of).log_density_sum;
  std::vector<Index> pool;
  for (Index chain = 0; chain < std::ssize(states); ++chain) {
    ChainState& state = states[chain];
    state.is_straggler = std::fabs(state.log_density_sum - centre) > typical_range(end.dimensions) * end.averaged;
    if (!state.is_straggler && chain < recording_chains) pool.push_back(chain);
  }
  return pool;
}

// A straggler starts again if it is still climbing, and so would not arrive in time, or if its mode has next to no
// mass. One in any other mode stays there, for R-hat to find.
Index restart_stragglers(const WindowEnd& end, Index donor, std::span<ChainState> states) {
  constexpr double ranges_to_negligible = 10;
  if (!has_had_time_to_settle(end)) return 0;
  const WindowLevel of_donor(states[donor], end);
  Index restarts = 0;
  for (ChainState& state : states) {
    const WindowLevel level(state, end);
    const double greatest_gap = (level.is_climbing ? 1 : ranges_to_negligible) * typical_range(end.dimensions);
    if (!state.is_straggler || !(of_donor.log_mass - level.log_mass > greatest_gap)) continue;
    state.phase = ChainState::Phase::fresh;
    state.leapfrog_steps = 0;
    state.is_straggler = false;
    state.step_size = states[donor].step_size;
    ++restarts;
  }
  return restarts;
}

void share_step_size(std::span<ChainState> states) {
  constexpr double greatest_ratio_to_own = 3;
  std::vector<double> steps;
  for (const ChainState& state : states) {
    if (!state.is_straggler) steps.push_back(state.step_size);
  }
  std::ranges::sort(steps);
  const double median = std::sqrt(steps[steps.size() / 2] * steps[(steps.size() - 1) / 2]);
  for (ChainState& state : states) {
    if (!state.is_straggler) state.step_size = std::min(median, greatest_ratio_to_own * state.step_size);
  }
}

}  // namespace incerta::inline sampling
