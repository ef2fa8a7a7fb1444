#pragma once

#include <random>

#include "tests/support/every_target.hpp"
#include "tests/support/oracles.hpp"

namespace incerta::test {

using oracle::Edges;
using oracle::Numbers;

struct Ranked {
  PageRankResult result;
  Numbers ranks;
};

inline Graph build(Context& ctx, const Edges& edges, bool undirected = false) {
  return Graph::from_edges(ctx, upload(ctx, view(edges.sources)), upload(ctx, view(edges.targets)),
                           {.nodes = edges.nodes, .weights = *on_device(ctx, edges.weights), .undirected = undirected});
}

inline Ranked rank(Context& ctx, const Graph& graph, PageRankOptions options = {},
                   const Numbers& personalization = {}) {
  const auto teleport = on_device(ctx, personalization);
  options.personalization = *teleport;
  const Array<double> ranks(ctx, {graph.nodes()});
  const PageRankResult result = pagerank(ctx, graph, ranks, options);
  return {result, download(ctx, ranks)};
}

inline void expect_within_bound(const Ranked& got, const Numbers& exact, double tolerance) {
  EXPECT_TRUE(got.result.converged);
  EXPECT_LE(got.result.error_bound, tolerance);
  EXPECT_LE(oracle::l1_distance(got.ranks, exact), got.result.error_bound);
}

// Targets crowd toward node 0, so row lengths range from hubs to none.
inline Edges skewed(Index nodes, Index count, bool weighted, unsigned seed) {
  std::mt19937 generator(seed);
  std::uniform_real_distribution<double> unit;
  Edges edges{nodes};
  for (Index i = 0; i < count; ++i) {
    edges.sources.push_back(static_cast<int>(unit(generator) * 0.8 * static_cast<double>(nodes)));
    edges.targets.push_back(static_cast<int>(std::pow(unit(generator), 6) * static_cast<double>(nodes)));
    if (weighted) edges.weights.push_back(i % 5 == 0 ? 0 : std::exp(20 * unit(generator)));
  }
  return edges;
}

}  // namespace incerta::test
