// Eigen is slow to compile, so only this file sees it.

#include <Eigen/OrderingMethods>

#include "host/markov/elimination_plan.hpp"

namespace incerta {

std::vector<State> minimum_degree_order(const SparseRows& rates) {
  const auto size = static_cast<State>(rates.rows());
  Eigen::SparseMatrix<float, Eigen::ColMajor, State> pattern(size, size);
  pattern.reserve(std::ssize(rates.columns) + size);
  for (State state = 0; state < size; ++state) {
    pattern.startVec(state);
    // Eigen sends a state with no diagonal entry to the end.
    const auto columns = columns_of(rates, state);
    const auto after = std::lower_bound(columns.begin(), columns.end(), state);
    for (auto next = columns.begin(); next != after; ++next) pattern.insertBack(*next, state) = 1;
    pattern.insertBack(state, state) = 1;
    for (auto next = after; next != columns.end(); ++next) pattern.insertBack(*next, state) = 1;
  }
  pattern.finalize();
  Eigen::AMDOrdering<State>::PermutationType order;
  Eigen::AMDOrdering<State>()(pattern, order);
  return {order.indices().begin(), order.indices().end()};
}

}  // namespace incerta
