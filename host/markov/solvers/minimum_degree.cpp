// Eigen is slow to compile, so only this file sees it. Its ordering takes time in the square of a hub's degree, so the
// trees that hang off the chain go first, and the largest hubs last, without its help.

#include <Eigen/OrderingMethods>
#include <algorithm>

#include "host/markov/solvers/elimination_plan.hpp"

namespace incerta::inline markov {
namespace {

constexpr State removed = -1;

// Removes states with at most one neighbour, which create no fill-in, until none is left. Sets the others' degrees.
std::vector<State> peel_leaves(const SparseRows& rates, std::vector<State>& degrees) {
  std::vector<State> neighbours(rates.rows());  // The XOR of a state's neighbours: at a leaf, the only one.
  const auto link = [&](State state, State other) {
    ++degrees[state];
    neighbours[state] ^= other;
  };
  for (State state = 0; state < rates.rows(); ++state) {
    for (const State next : columns_of(rates, state)) {
      if (next < state && std::ranges::binary_search(columns_of(rates, next), state)) continue;
      link(state, next);
      link(next, state);
    }
  }
  std::vector<State> order;
  for (State first = 0; first < rates.rows(); ++first) {
    for (State leaf = first; degrees[leaf] == 0 || degrees[leaf] == 1; leaf = neighbours[leaf]) {
      order.push_back(leaf);
      const bool isolated = degrees[leaf] == 0;
      degrees[leaf] = removed;
      if (isolated) break;
      --degrees[neighbours[leaf]];
      neighbours[neighbours[leaf]] ^= leaf;
    }
  }
  return order;
}

std::vector<State> take_hubs(std::vector<State>& degrees) {
  constexpr State least_degree = 256;
  constexpr std::size_t most_hubs = 1024;
  std::vector<State> hubs;
  for (State state = 0; state < std::ssize(degrees); ++state) {
    if (degrees[state] >= least_degree) hubs.push_back(state);
  }
  std::stable_sort(hubs.begin(), hubs.end(), [&](State a, State b) { return degrees[a] > degrees[b]; });
  hubs.resize(std::min(most_hubs, hubs.size()));
  for (const State hub : hubs) degrees[hub] = removed;
  return hubs;
}

void append_amd_order(const SparseRows& rates, const std::vector<State>& degrees, std::vector<State>& order) {
  const auto size = static_cast<State>(rates.rows());
  Eigen::SparseMatrix<float, Eigen::ColMajor, State> pattern(size, size);
  pattern.reserve(std::ssize(rates.columns) + size);
  for (State state = 0; state < size; ++state) {
    const auto insert = [&](State next) {
      if (degrees[state] != removed && degrees[next] != removed) pattern.insertBack(next, state) = 1;
    };
    const auto columns = columns_of(rates, state);
    const auto after = std::lower_bound(columns.begin(), columns.end(), state);
    pattern.startVec(state);
    std::for_each(columns.begin(), after, insert);
    pattern.insertBack(state, state) = 1;  // Eigen takes a state without this for a hub.
    std::for_each(after, columns.end(), insert);
  }
  pattern.finalize();
  Eigen::AMDOrdering<State>::PermutationType permutation;
  Eigen::AMDOrdering<State>()(pattern, permutation);
  for (const State state : permutation.indices()) {
    if (degrees[state] != removed) order.push_back(state);
  }
}

}  // namespace

std::vector<State> minimum_degree_order(const SparseRows& rates) {
  std::vector<State> degrees(rates.rows());
  std::vector<State> order = peel_leaves(rates, degrees);
  const std::vector<State> hubs = take_hubs(degrees);
  if (order.size() + hubs.size() < degrees.size()) append_amd_order(rates, degrees, order);
  order.insert(order.end(), hubs.rbegin(), hubs.rend());
  return order;
}

}  // namespace incerta::inline markov
