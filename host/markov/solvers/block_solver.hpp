#pragma once

#include <optional>
#include <vector>

#include "host/markov/solvers/elimination.hpp"
#include "host/markov/solvers/refinement.hpp"
#include "incerta/long_run.hpp"

namespace incerta::inline markov {

/// Up to this many states, elimination comes first whatever their links.
inline constexpr Index few_states = 4096;

/// What the blocks of one call share.
struct SolveCall {
  Context& ctx;
  const SolveOptions& options;
  SolveResult result{};

  [[nodiscard]] bool is_stopped() const { return result.stopped_by == Stop::progress; }
};

/// Chooses between elimination and iteration for a block, and keeps the factors for further systems.
class BlockSolver {
 public:
  BlockSolver(SolveCall& call, const Block& block);

  [[nodiscard]] bool eliminates_first() const { return direct_ == Direct::first; }
  /// The stationary vector of a block that is a whole closed class, if it is reversible and would otherwise be
  /// iterated.
  std::optional<Values> solve_if_reversible();
  /// Solves one system, and counts its iterations and residual into the call's result.
  Values solve(Unknown unknown, const Values& b);
  /// The worst bound of the systems solved so far, or nothing if all were solved directly.
  [[nodiscard]] std::optional<double> error_bound() const { return error_bound_; }

 private:
  std::optional<Values> eliminate(Unknown unknown, const Values& b);
  Estimate iterate(Unknown unknown, const Values& b, Index most_products);
  Values choose_and_solve(Unknown unknown, const Values& b);

  /// When to try elimination.
  enum class Direct { first, if_iteration_is_slow, never };

  SolveCall& call_;
  const Block& block_;
  Direct direct_;
  /// The products that iteration may still take, over all systems, before elimination is tried.
  Index trial_products_ = 0;
  bool is_deep_ = false;
  bool allows_dense_ = true;
  std::optional<Elimination> elimination_;
  std::optional<IterativeRefinement> refinement_;
  std::optional<double> error_bound_;
};

}  // namespace incerta::inline markov
