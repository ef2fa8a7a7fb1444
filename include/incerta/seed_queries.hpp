#pragma once

// The best few nodes for a few seeds, by personalised PageRank, with work that follows the answer and not the graph.

#include <cstdint>

#include "incerta/pagerank.hpp"

namespace incerta {

struct QueryOptions {
  /// The probability of following a link, in [0, 1).
  double damping = 0.85;
  /// The L1 distance to the exact ranks, over all nodes, at which to stop. Work grows quickly as it falls.
  double tolerance = 1e-4;
  /// [seeds]: their weights, on any scale. Without them each weighs 1. A seed may repeat, and its weights then add up.
  Input<1> weights{};
  /// As in `PageRankOptions`.
  double memory = 0;
};

/// Writes to `best` [k] the nodes with the highest PageRank when jumps land on `seeds`, which are integers, and to
/// `scores` [k], unless that is left out, their ranks. Ties go to the lower node. If fewer than k nodes score above 0,
/// the rest are -1.
///
/// The method is local push (Andersen, Chung and Lang, 2006). A query that spreads over much of the graph is answered
/// by `pagerank` instead, whose `iterations` the result then has. Either way, no node left out has an exact rank more
/// than `error_bound` above the last score. The first query builds an index, as `prepare_queries` does. Blocks.
INCERTA_API PageRankResult pagerank_top(Context& ctx, const Graph& graph, const Input<1>& seeds,
                                        const View<std::int32_t>& best, const Output<1>& scores = {},
                                        const QueryOptions& options = {});

/// `pagerank_top` for many queries at once, each on a thread or a block of a GPU. Query q has the seeds from offsets[q]
/// to offsets[q + 1], and a row of `best` and `scores` [queries, k]. The result is the worst of theirs.
INCERTA_API PageRankResult pagerank_top_each(Context& ctx, const Graph& graph, const Input<1>& offsets,
                                             const Input<1>& seeds, const View<std::int32_t, 2>& best,
                                             const Output<2>& scores = {}, const QueryOptions& options = {});

/// Lists each node's out-edges, if there is room for them. The graph then keeps as many bytes again for each edge, and
/// 12 a node.
INCERTA_API void prepare_queries(Context& ctx, const Graph& graph, const QueryOptions& options = {});

}  // namespace incerta
