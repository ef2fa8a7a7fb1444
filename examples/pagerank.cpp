// Ranks four pages. Page 3 links nowhere, so its rank is spread over all of them.

#include <cstdio>
#include <incerta/incerta.hpp>
#include <vector>

int main() try {
  const std::vector<int> sources = {0, 0, 1, 2, 2};
  const std::vector<int> targets = {1, 2, 2, 0, 3};

  auto ctx = incerta::Context::automatic();
  const auto graph = incerta::Graph::from_edges(ctx, incerta::upload(ctx, incerta::view(sources)),
                                                incerta::upload(ctx, incerta::view(targets)));
  const incerta::Array<double> ranks(ctx, {graph.nodes()});
  const incerta::PageRankResult result = incerta::pagerank(ctx, graph, ranks, {.damping = 0.85});

  int page = 0;
  for (const double rank : incerta::download(ctx, ranks)) std::printf("page %d: %.4f\n", page++, rank);
  std::printf("L1 error at most %.1e\n", result.error_bound);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
