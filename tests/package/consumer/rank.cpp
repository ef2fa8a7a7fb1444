#include <cstdio>
#include <incerta/io.hpp>

int main(int /*argc*/, char** argv) {
  auto ctx = incerta::Context::automatic();
  const auto graph = incerta::io::read_graph(ctx, argv[1]);
  const auto best = incerta::io::rank_nodes(ctx, graph, {.top = 1});
  std::printf("%s %.4f\n", graph.ids.spelled(best.nodes[0]).c_str(), best.scores[0]);
}
