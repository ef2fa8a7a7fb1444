#pragma once

#include <optional>
#include <vector>

#include "host/markov/solvers/block.hpp"
#include "host/markov/solvers/dense_elimination.hpp"
#include "host/markov/solvers/elimination_plan.hpp"
#include "host/markov/solvers/wide.hpp"

namespace incerta::inline markov {

/// Grassmann, Taksar and Heyman's state reduction: Gaussian elimination in which each pivot is the sum of its row, so
/// that nothing is subtracted and every entry of an answer keeps its relative accuracy.
/// It factors S - R as (I - multipliers) (pivots - rates), a row at a time, and then eliminates the dense rest.
class Elimination {
 public:
  Elimination(Context& ctx, const Block& block, EliminationPlan plan);

  /// Nothing if the dense rest, which works in plain doubles, may have lost something to underflow.
  [[nodiscard]] std::optional<Values> solve(Unknown unknown, const Values& b) const;

 private:
  /// Leaves in `row` the position's rates to the states that are left by its turn, and gives its exit.
  Wide reduce_row(const Block& block, Index position, std::vector<Wide>& row);
  void eliminate_dense_rest(Context& ctx, const Block& block);
  bool solve_dense_rest(Unknown unknown, std::vector<Wide>& x) const;
  bool solve_right(Unknown unknown, std::vector<Wide>& x) const;
  bool solve_left(std::vector<Wide>& x) const;

  EliminationPlan plan_;
  std::vector<Wide> multipliers_;  ///< As `plan_.earlier`.
  std::vector<Wide> rates_;        ///< As `plan_.later`.
  std::vector<Wide> exits_;
  /// For the dense rest, what each row was divided by.
  std::vector<Wide> pivots_;
  std::optional<DenseElimination> dense_;
  bool dense_in_range_ = true;
};

}  // namespace incerta::inline markov
