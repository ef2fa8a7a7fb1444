#pragma once

#include <optional>
#include <vector>

#include "host/markov/solvers/block.hpp"
#include "host/markov/solvers/dense_elimination.hpp"
#include "host/markov/solvers/elimination_plan.hpp"
#include "host/markov/solvers/extended_range_double.hpp"

namespace incerta::inline markov {

/// GTH elimination (Grassmann, Taksar and Heyman, 1985): Gaussian elimination in which each pivot is the sum of its
/// row, so that nothing is subtracted and every entry of an answer keeps its relative accuracy.
/// It factors S - R as (I - multipliers) (pivots - rates), a row at a time, and then eliminates the dense rest, which
/// is the Schur complement of the sparse rows.
class Elimination {
 public:
  Elimination(Context& ctx, const Block& block, EliminationPlan plan);

  /// Returns nothing if the dense rest, which works in plain doubles, may have lost something to underflow.
  [[nodiscard]] std::optional<Values> solve(Unknown unknown, const Values& b) const;

 private:
  /// Leaves in `row` the position's rates to the states not yet eliminated, and returns its exit rate.
  ExtendedRangeDouble reduce_row(const Block& block, Index position, std::vector<ExtendedRangeDouble>& row);
  void eliminate_dense_rest(Context& ctx, const Block& block);
  bool solve_dense_rest(Unknown unknown, std::vector<ExtendedRangeDouble>& x) const;
  bool solve_right(Unknown unknown, std::vector<ExtendedRangeDouble>& x) const;
  bool solve_left(std::vector<ExtendedRangeDouble>& x) const;

  EliminationPlan plan_;
  std::vector<ExtendedRangeDouble> multipliers_;  ///< One for each entry of `plan_.lower`.
  std::vector<ExtendedRangeDouble> rates_;        ///< One for each entry of `plan_.upper`.
  std::vector<ExtendedRangeDouble> exits_;
  /// A sparse row's pivot, or what a row of the dense rest was divided by.
  std::vector<ExtendedRangeDouble> pivots_;
  std::optional<DenseElimination> dense_;
  bool dense_in_range_ = true;
};

}  // namespace incerta::inline markov
