#pragma once

// A preconditioner for x - Jx = b, where J is a jump chain or its transpose: algebraic multigrid by plain aggregation
// (Vanek, Mandel and Brezina, 1996, without their smoothing of the prolongation). Steps alone take as many products as
// a chain is deep to carry a correction across it, and coarser levels do so in a few.

#include <vector>

#include "host/markov/sparse_rows.hpp"

namespace incerta::inline markov {

/// It runs on one thread of the host.
class Multigrid {
 public:
  /// About how many products with J a cycle costs, with the product that follows it.
  static constexpr Index products_per_cycle = 4;

  /// `jumps` is J, with sorted rows and no diagonal.
  explicit Multigrid(SparseRows jumps);

  /// Writes an approximate solution, which is linear in `b`.
  void solve(const double* b, double* x) { cycle(0, b, x); }
  /// to = from - J from
  void multiply(const double* from, double* to) const;

 private:
  // The system x - jumps x = b / diagonal.
  struct Level {
    SparseRows jumps;
    std::vector<double> inverse_diagonal;
    /// Where each row's entries past the diagonal start.
    std::vector<Index> upper{};
    /// Each state's own on the next level. Empty on the last.
    std::vector<State> aggregate_of{};
    std::vector<double> b{};
    std::vector<double> x{};
  };

  void add_level(SparseRows jumps, std::vector<double> inverse_diagonal);
  void cycle(std::size_t depth, const double* b, double* x);

  std::vector<Level> levels_;
};

}  // namespace incerta::inline markov
