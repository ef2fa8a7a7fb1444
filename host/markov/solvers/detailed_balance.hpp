#pragma once

#include <optional>

#include "host/markov/solvers/refinement.hpp"

namespace incerta::inline markov {

/// The stationary vector of a closed class whose flows balance on every link, as those of a walk on an undirected graph
/// and of a Metropolis chain do. It takes one pass over the rates, and returns nothing once the bound passes `goal`.
///
/// The vector balances a spanning tree. It is then exact for rates that differ from these by the worst imbalance e of
/// any link, and so each entry is within a factor (1 + e)^(2 states) of the answer (O'Cinneide, 1993).
std::optional<Estimate> solve_by_detailed_balance(const SparseRows& rates, double goal);

}  // namespace incerta::inline markov
