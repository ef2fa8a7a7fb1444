#pragma once

// Where a Markov chain ends up, and how long that takes. Every call blocks, and gives the same bits whatever the thread
// count. A state stays put with 1 less its other probabilities, so a coupling of 1e-17 is not lost beside a diagonal
// of 1.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "incerta/chain.hpp"
#include "incerta/progress.hpp"

namespace incerta {

/// The sets of states that reach each other and nothing else, in the order of their lowest states.
struct ClosedClasses {
  /// [states]: -1 for a transient state.
  std::vector<std::int32_t> class_of;
  /// Class c is members[offsets[c]] .. members[offsets[c + 1] - 1], rising.
  std::vector<Index> offsets;
  std::vector<std::int32_t> members;
  /// [classes]: the greatest common divisor of the lengths of a class's cycles.
  std::vector<Index> periods;

  [[nodiscard]] Index count() const { return static_cast<Index>(periods.size()); }
};

/// Finds the classes on the host at the first call. The result lasts as long as the chain.
INCERTA_API const ClosedClasses& closed_classes(const Chain& chain);

struct SolveResult {
  /// The number of products with the matrix.
  Index iterations = 0;
  /// How far the answer is from meeting its equations.
  double residual = 0;
  /// A proved bound on the error that iteration left, or infinity. Empty if all was solved directly: only rounding
  /// remains then, and it is small beside each entry, however small that is.
  std::optional<double> error_bound{};
  /// Whether `error_bound` is empty or within the tolerance.
  bool converged = true;
  Stop stopped_by = Stop::finished;
};

enum class SolveMethod {
  /// Solves directly where that fits, and otherwise by iteration.
  automatic,
  /// Grassmann, Taksar and Heyman's elimination, which never subtracts. Throws `out_of_memory` if it does not fit.
  direct,
  iterative,
};

struct SolveOptions {
  SolveMethod method = SolveMethod::automatic;
  double tolerance = 1e-6;
  /// The most products with the matrix for any one system of equations.
  Index max_iterations = 10'000;
  /// Reports during iteration. A call that it stops writes what it has.
  Progress<SolveResult> progress{};
};

/// Writes every closed class's stationary vector into `probabilities` [states]: the classes share no state, each one's
/// part sums to 1, and transient states get 0. The residual, of pP - p, and the bound are L1 norms for the worst class.
INCERTA_API SolveResult stationary(Context& ctx, const Chain& chain, const Output<1>& probabilities,
                                   const SolveOptions& options = {});

/// Sets row i of `probabilities` [states, classes] to the probability of ending in each closed class that i can reach.
/// The residual and the bound are those of the worst entry.
INCERTA_API SolveResult absorption(Context& ctx, const Chain& chain, SparseRows& probabilities,
                                   const SolveOptions& options = {});

/// Writes to `times` [states] the expected steps until a closed class is entered. A time past 1e308 is infinity.
/// The residual and the bound are relative, and those of the worst state.
INCERTA_API SolveResult absorption_times(Context& ctx, const Chain& chain, const Output<1>& times,
                                         const SolveOptions& options = {});

/// Writes to `times` [states] the expected steps until one of the states in `targets` is entered: 0 on a target, and
/// infinity where that may never happen. The residual and the bound are as for `absorption_times`.
INCERTA_API SolveResult hitting_times(Context& ctx, const Chain& chain, const Input<1>& targets, const Output<1>& times,
                                      const SolveOptions& options = {});

struct AnalysisOptions {
  /// The states to find the hitting times of.
  std::vector<std::int32_t> targets{};
  /// Whether to find the absorption probabilities. By default it does if a state is transient, and they fit in memory.
  std::optional<bool> absorption{};
  SolveOptions solve{};
};

/// The results of the functions above, on the host. Each is empty where it does not apply or was not wanted.
struct ChainAnalysis {
  ClosedClasses classes;
  std::vector<double> stationary;
  std::vector<double> absorption_times;
  std::vector<double> hitting_times;
  SparseRows absorption;
  /// Why the absorption probabilities did not fit, if they were left out for that.
  std::string absorption_failure;
  /// The iterations of all the systems together, and otherwise the worst of them.
  SolveResult accuracy;
};

INCERTA_API ChainAnalysis analyze_chain(Context& ctx, const Chain& chain, const AnalysisOptions& options = {});

}  // namespace incerta
