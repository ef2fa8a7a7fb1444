#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "incerta/graph.hpp"
#include "incerta/progress.hpp"

namespace incerta {

struct PageRankResult {
  Index iterations = 0;
  /// A proved bound on the L1 distance from the ranks to the exact ones, rounding included.
  double error_bound = 0;
  /// Whether `error_bound` is within the tolerance.
  bool converged = false;
  /// What this rank sends to the others in each step, on a shared graph.
  Index bytes_a_step = 0;
  Stop stopped_by = Stop::finished;
};

/// The worse of each field, which holds for both results.
inline PageRankResult worse_of(const PageRankResult& a, const PageRankResult& b) {
  return {.iterations = a.iterations > b.iterations ? a.iterations : b.iterations,
          .error_bound = a.error_bound > b.error_bound ? a.error_bound : b.error_bound,
          .converged = a.converged && b.converged,
          .bytes_a_step = a.bytes_a_step > b.bytes_a_step ? a.bytes_a_step : b.bytes_a_step,
          .stopped_by = a.stopped_by != Stop::finished ? a.stopped_by : b.stopped_by};
}

struct PageRankOptions {
  /// The probability of following a link, in [0, 1).
  double damping = 0.85;
  /// The L1 distance to the exact ranks at which to stop.
  double tolerance = 1e-6;
  /// [nodes]: the teleport vector, on any scale. Without it, teleports are uniform.
  Input<1> personalization{};
  /// Takes exactly this many steps from the uniform vector, whatever the error.
  std::optional<Index> iterations{};
  /// Gives up after this many steps. The iteration always ends, even without a limit.
  Index max_iterations = INT64_MAX;
  /// A call that `progress` stops still writes the ranks so far.
  Progress<PageRankResult> progress{};
  /// [nodes]: a guess at the ranks, on any scale, such as those of an earlier graph. It cannot go with `iterations`.
  Input<1> start{};
  /// The most working memory to take, in bytes; 0 for what is free. With too little to accelerate, it takes more steps.
  double memory = 0;
};

/// Writes to `ranks` [nodes] the solution of
///   x = damping * P'x + (1 - damping + damping * (mass of x on dangling nodes)) * personalization,
/// where row i of P is node i's out-weights over their sum, and a node with no out-weight is dangling.
/// Blocks. The same graph gives the same bits on one back end and machine, whatever the thread count.
/// On a shared graph, all ranks pass the same options and get the same result; a vector that only some give is 0 on the
/// rest.
INCERTA_API PageRankResult pagerank(Context& ctx, const Graph& graph, const Output<1>& ranks,
                                    const PageRankOptions& options = {});

/// Does now what the first ranking with such options would do: on the CPU, a graph whose links are mostly between near
/// ids is cut into blocks for Gauss-Seidel sweeps, which it then keeps.
INCERTA_API void prepare_ranking(Context& ctx, const Graph& graph, const PageRankOptions& options = {});

/// How many personalizations share a pass over the edges.
inline constexpr int vectors_per_pass = 8;

/// How many personalizations to give `pagerank_each` at a time: `vectors_per_pass`, or 1 if memory is short. `memory`
/// is as in the options, but counts the vectors too.
INCERTA_API int vectors_at_once(Context& ctx, const Graph& graph, double memory = 0);

/// `pagerank` for each row of `personalizations` [vectors, nodes], into the same row of `ranks`, which may be the same
/// array. `starts` may give each a start, and the options then hold neither a personalization nor a start. The result
/// has the most iterations and the largest bound of any vector. A vector's last digits depend on those that share its
/// passes.
INCERTA_API PageRankResult pagerank_each(Context& ctx, const Graph& graph, const Input<2>& personalizations,
                                         const Output<2>& ranks, const PageRankOptions& options = {},
                                         const Input<2>& starts = {});

/// Writes the positions of the k highest of `scores` to `best` [k], best first, and their values to `best_scores` [k]
/// unless that is left out. Ties go to the lower position, and NaN comes last. `memory` is as in
/// `PageRankOptions`: the CPU sorts with 32 bytes a score, or else more slowly with 4. Blocks.
INCERTA_API void top_k(Context& ctx, const Input<1>& scores, const View<std::int32_t>& best,
                       const Output<1>& best_scores = {}, double memory = 0);

}  // namespace incerta
