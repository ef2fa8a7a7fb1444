#pragma once

// Every long-run question comes down to linear systems on blocks of states that the chain is sure to leave. With R a
// block's rates between different states, and S the diagonal of each state's rate of leaving it, the matrix is S - R.

#include <vector>

#include "host/markov/sparse_rows.hpp"

namespace incerta::inline markov {

/// A time of 1e12 in a double leaves a residual of 1e-4, which would prove nothing; and a product of two small rates,
/// or a time that is seldom incurred, may be out of a double's range. So right-hand sides and answers are wider.
using Precise = long double;
using Values = std::vector<Precise>;

struct Block {
  SparseRows rates;
  /// Each state's rate of leaving the block.
  Values exits;

  [[nodiscard]] Index size() const { return rates.rows(); }
  /// The rate of leaving a state. It is a sum, since 1 less the probability of staying would cancel.
  [[nodiscard]] Precise leaving(Index state) const {
    Compensated<Precise> sum{exits[state], 0};
    for_each_entry(rates, state, [&](State /*next*/, double rate) { sum.add(rate); });
    return sum.value;
  }
};

/// What a system finds. Each has its own measure of error.
enum class Unknown {
  /// x (S - R) = b: the steps spent in each state between two in a root outside the block, whose rates into it are b.
  /// The answer ends with the root's own step, and is scaled to sum to 1. Errors are L1 norms.
  visits,
  /// (S - R) x = b, for a positive b. Errors are relative.
  times,
  /// (S - R) x = b, for a b that is at most the exits. Errors are absolute.
  probabilities,
};

inline Side side_of(Unknown unknown) { return unknown == Unknown::visits ? Side::left : Side::right; }

/// The residual of `x`, and a bound on the rounding in each entry of it. For visits, `x` must end with the root's.
struct Residual {
  std::vector<double> values;
  std::vector<double> rounding;
};
Residual residual_of(const Block& block, Unknown unknown, const Values& b, const Values& x);

}  // namespace incerta::inline markov
