#pragma once

// Chooses how to rank a graph, from its structure, the options and the memory there is.

#include "host/graph/error_bound.hpp"
#include "host/graph/graph_cache.hpp"
#include "incerta/pagerank.hpp"

namespace incerta::inline graph {

struct RankingPlan {
  /// Whether outflows are float, which halves the bytes gathered.
  bool gathers_floats;
  ErrorBound bound;
  /// Null unless block Gauss-Seidel finds the start.
  const BlockedGraph* blocks = nullptr;
  bool accelerates = false;
  /// Whether several vectors go through the graph together.
  bool shares_passes = false;
  /// Whether memory is so short that the iteration should work in the output, and keep no scratch.
  bool is_lean = false;
};

struct RankingRequest {
  Index vectors;
  /// How many of the personalization and the start are given.
  int inputs;
  /// The narrowest type that any rank writes its output in.
  Type output;
};

/// Builds the graph's blocks if the plan needs them. All ranks get the same plan.
RankingPlan plan_ranking(Context& ctx, const Graph::Storage& graph, const RankingRequest& request,
                         const PageRankOptions& options);

}  // namespace incerta::inline graph
