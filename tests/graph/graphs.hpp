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

// Sites of 50 pages keep nine links in ten, and every fifth site keeps all. Some pages dangle, some links repeat or
// loop, and node 7 is a hub.
inline Edges crawl(int nodes, bool weighted, unsigned seed) {
  constexpr int site = 50;
  std::mt19937 generator(seed);
  const auto below = [&](int count) { return static_cast<int>(generator() % count); };
  Edges edges{nodes};
  for (int page = 0; page < nodes; ++page) {
    const bool is_closed = page / site % 5 == 4;
    for (int links = below(8) + (is_closed ? 1 : 0); links > 0; --links) {
      const int near = std::min(nodes - 1, page / site * site + below(1 + below(site)));
      const int far = below(2) == 0 ? 7 : below(nodes);
      edges.sources.push_back(page);
      edges.targets.push_back(is_closed || below(10) > 0 ? near : far);
      if (weighted) edges.weights.push_back(below(4));
    }
  }
  return edges;
}

}  // namespace incerta::test
