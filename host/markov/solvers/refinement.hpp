#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "host/markov/solvers/bicgstab.hpp"
#include "host/markov/solvers/block.hpp"

namespace incerta::inline markov {

struct Estimate {
  Values values;
  /// The bound is in the measure that `Unknown` states.
  double error_bound;
};

/// Iterative refinement with a proved error bound. The device proposes corrections, and the host takes each residual r
/// in extended precision. The inverse of S - R is not negative, so
///   times are within max |r| / b of the answer, relatively;
///   probabilities are within max |r| / S times the most moves that it takes to leave the block;
///   visits are within the sum of |r| times the longest time to leave it;
/// and those moves and times are bounded by the first rule. A nearly decomposable block is slow to leave, so a small
/// residual alone never passes for convergence.
class IterativeRefinement {
 public:
  /// `may_spend` is asked before each few products with the matrix. A block that `is_deep` is tried with multigrid
  /// first.
  IterativeRefinement(Context& ctx, const Block& block, bool is_deep, std::function<bool(Index)> may_spend);

  /// The bound may need a second system, and each system may spend `most_products`.
  Estimate solve(Unknown unknown, const Values& b, double goal, Index most_products);

 private:
  /// `gain` turns the residual's measure into a bound.
  Estimate refine(Unknown unknown, const Values& b, double gain, double goal, Index most_products);
  /// A bound on the largest entry of the times for `b`.
  double longest_time(const Values& b, Index most_products);
  /// The jump chain: the probability that a move out of each state goes to each other state.
  [[nodiscard]] std::vector<double> jump_probabilities() const;
  /// Replaces a residual by its correction, and says whether that reached the reduction. If not, the next has another
  /// preconditioner.
  bool correct(Side side, const KrylovOptions& options, std::vector<double>& r);

  Context& ctx_;
  const Block& block_;
  std::function<bool(Index)> may_spend_;
  Values leaving_;
  std::optional<std::pair<Side, Graph::Storage>> jump_chain_;
  bool tries_multigrid_;
  std::optional<std::pair<Side, Multigrid>> multigrid_;
  std::optional<double> most_moves_;
  Index degree_ = 1;
};

}  // namespace incerta::inline markov
