#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "host/markov/solvers/block.hpp"

namespace incerta::inline markov {

struct Estimate {
  Values values;
  /// In the unknown's own measure.
  double error_bound;
};

/// Iteration with a proof. The device proposes corrections, and the host takes each residual r with care. The inverse
/// of S - R is not negative, so
///   times are within max |r| / b of the answer, relatively;
///   probabilities are within max |r| / S times the most moves that it takes to leave the block;
///   visits are within the sum of |r| times the longest time to leave it;
/// and those moves and times are bounded by the first rule. A nearly decomposable block is slow to leave, so a small
/// residual alone never passes for convergence.
class Refinement {
 public:
  /// `may_spend` is asked before each few products with the matrix.
  Refinement(Context& ctx, const Block& block, std::function<bool(Index)> may_spend);

  /// Each system that this takes may spend `most_products`.
  Estimate solve(Unknown unknown, const Values& b, double goal, Index most_products);

 private:
  /// `gain` turns the residual's measure into a bound.
  Estimate refine(Unknown unknown, const Values& b, double gain, double goal, Index most_products);
  /// A bound on the largest entry of the times for `b`.
  double longest_time(const Values& b, Index most_products);
  /// The chance that each move out of a state goes to each other.
  const Graph::Storage& moves(Side side);

  Context& ctx_;
  const Block& block_;
  std::function<bool(Index)> may_spend_;
  Values leaving_;
  std::optional<std::pair<Side, Graph::Storage>> moves_;
  std::optional<double> most_moves_;
  Index degree_ = 1;
};

}  // namespace incerta::inline markov
