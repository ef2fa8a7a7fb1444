#include "bench/graphs.hpp"
#include "bench/workload.hpp"

namespace incerta::bench {
namespace {

void add_graph(Suite& suite, const std::string& kind, Edges (*generate)(int), int scale) {
  const std::string name = kind + std::to_string(scale);
  suite.add("pagerank", name, [=](Context& ctx) {
    const Edges edges = generate(scale);
    save_for_peers(edges, name, ctx.backend() == Backend::cpu && generate == rmat);
    const Graph graph =
        Graph::from_edges(ctx, upload(ctx, view(edges.sources)), upload(ctx, view(edges.targets)), {edges.nodes});
    const auto ranks = share(Array<double>(ctx, {edges.nodes}));
    const auto sweeps = static_cast<double>(pagerank(ctx, graph, *ranks).iterations);
    const double error = proved_error(edges, download(ctx, *ranks), PageRankOptions().damping);
    require_close("1 + the L1 error", 1 + error, 1, 1e-6);
    // An edge is an index and an outflow to load, and a sum. A node's rank, share and outflow are read or written.
    const double steps = sweeps * static_cast<double>(graph.edges());
    const double updates = sweeps * static_cast<double>(graph.nodes());
    const Least least{8 * steps + 36 * updates, 3 * steps + 5 * updates, steps + 5 * updates, sweeps};
    return Workload{[=, &ctx] { pagerank(ctx, graph, *ranks); }, least, steps, {{"sweeps", sweeps}}};
  });
}

}  // namespace

void add_pagerank(Suite& suite) {
  const auto scale = static_cast<int>(suite.size(21, 15));
  add_graph(suite, "rmat", rmat, scale);
  add_graph(suite, "crawl", crawl, scale);
  if (suite.backend() == Backend::cuda && !suite.is_interpreted()) add_graph(suite, "rmat", rmat, 24);
}

}  // namespace incerta::bench
