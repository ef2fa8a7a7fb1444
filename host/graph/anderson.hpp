#pragma once

// Anderson acceleration (Anderson, 1965), applied every few steps: the iteration goes on from the mixture of its last
// steps' results whose residuals best cancel.

#include <array>
#include <optional>
#include <span>

#include "kernels/graph/anderson.hpp"

namespace incerta::inline graph {

/// Mixing after every step saves few more steps, and costs as much as they do.
inline constexpr int steps_between_mixings = 3;

/// The last steps of an iteration, in a pool of arrays. Steps in a row share an array; a mixing needs one more.
class StepHistory {
 public:
  static constexpr int arrays_to_mix = window_steps + 2;

  /// The first array holds the start.
  explicit StepHistory(std::span<double* const> arrays);

  [[nodiscard]] double* ranks() const { return ranks_; }
  /// Both return the array for the next ranks, which are then the current ones. They need all the arrays.
  double* begin_step();
  double* begin_mixing();

  [[nodiscard]] int steps() const { return steps_; }
  /// If there are too few steps to fill it, the oldest is repeated.
  [[nodiscard]] const StepWindow& window() const { return window_; }

 private:
  double* reclaim_array();

  std::array<double*, arrays_to_mix> arrays_{};
  double* ranks_;
  StepWindow window_{};
  int steps_ = 0;
};

/// The weights on the last `steps` steps that minimise the length of the mixed residual; or nothing, if they are
/// undetermined or would likely slow an iteration that has `taken` so many.
std::optional<Mixing> choose_mixing(const ResidualGram& gram, int steps, Index taken);

}  // namespace incerta::inline graph
