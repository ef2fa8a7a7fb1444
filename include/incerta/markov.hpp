#pragma once

// Power iteration on sparse graphs.

#include <functional>
#include <memory>
#include <optional>

#include "incerta/attributes.hpp"
#include "incerta/context.hpp"
#include "incerta/view.hpp"

namespace incerta {

struct GraphOptions {
  /// The nodes are 0 .. nodes - 1, at most 2^31 - 1 of them. 0 takes one more than the largest id.
  Index nodes = 0;
  /// [edges]: finite and not negative. Without them each edge weighs 1.
  Input<1> weights{};
  /// Adds the reverse of every edge but a self-loop.
  bool undirected = false;
};

/// A directed graph, arranged for power iteration on one device. It never changes, so copies are cheap and
/// several contexts may use it at once.
class INCERTA_API Graph {
 public:
  /// `sources` and `targets` are [edges] of 32-bit or 64-bit integers. Parallel edges add up and self-loops count.
  /// The graph keeps 4 bytes an edge (12 with weights) and 20 a node, and no reference to the views. Blocks.
  static Graph from_edges(Context& ctx, const Input<1>& sources, const Input<1>& targets,
                          const GraphOptions& options = {});

  [[nodiscard]] Index nodes() const;
  /// Counts an undirected edge in both directions.
  [[nodiscard]] Index edges() const;

  struct Storage;
  /// For the library's own use.
  [[nodiscard]] const Storage& storage() const { return *storage_; }

 private:
  explicit Graph(std::shared_ptr<const Storage> storage);
  std::shared_ptr<const Storage> storage_;
};

struct PageRankResult {
  Index iterations = 0;
  /// A proved bound on the L1 distance from the ranks to the exact ones, rounding included.
  double error_bound = 0;
  /// Whether `error_bound` is within the tolerance.
  bool converged = false;
};

struct PageRankOptions {
  /// The probability of following a link, in [0, 1).
  double damping = 0.85;
  /// The L1 distance to the exact ranks at which to stop.
  double tolerance = 1e-6;
  /// [nodes]: where a jump lands, on any scale. Without it, anywhere alike.
  Input<1> personalization{};
  /// Takes exactly this many steps from the uniform vector, whatever the error.
  std::optional<Index> iterations{};
  /// Gives up after this many steps. It always ends without a limit too.
  Index max_iterations = INT64_MAX;
  /// Called now and then. Returning false stops the call, which still writes the ranks so far.
  std::function<bool(const PageRankResult&)> progress{};
};

/// Writes to `ranks` [nodes] the solution of
///   x = damping * P'x + (1 - damping + damping * (mass of x on dangling nodes)) * personalization,
/// where row i of P is node i's out-weights over their sum, and a node with no out-weight is dangling.
/// Blocks. The same graph gives the same bits on one back end and machine, whatever the thread count.
INCERTA_API PageRankResult pagerank(Context& ctx, const Graph& graph, const Output<1>& ranks,
                                    const PageRankOptions& options = {});

}  // namespace incerta
