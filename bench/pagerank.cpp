#include <cmath>

#include "bench/graphs.hpp"
#include "bench/workload.hpp"

namespace incerta::bench {
namespace {

// Proves the error apart from the library: any vector is within its residual / (1 - damping) of the ranks.
double proved_error(const Edges& edges, const std::vector<double>& ranks, double damping) {
  std::vector<int> degrees(edges.nodes);
  for (const std::int32_t source : edges.sources) ++degrees[source];
  std::vector<double> next(edges.nodes);
  for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
    next[edges.targets[edge]] += damping * ranks[edges.sources[edge]] / degrees[edges.sources[edge]];
  }
  double jumping = 1 - damping;
  for (Index node = 0; node < edges.nodes; ++node) jumping += degrees[node] == 0 ? damping * ranks[node] : 0;
  double residual = 0;
  for (Index node = 0; node < edges.nodes; ++node)
    residual += std::fabs(next[node] + jumping / static_cast<double>(edges.nodes) - ranks[node]);
  return residual / (1 - damping);
}

void add_graph(Backend backend, const std::string& kind, Edges (*generate)(int), int scale) {
  const std::string name = kind + std::to_string(scale);
  add("pagerank", backend, name, [=](Context& ctx) {
    const Edges edges = generate(scale);
    save_for_peers(edges, name, backend == Backend::cpu && generate == rmat);
    const Graph graph =
        Graph::from_edges(ctx, upload(ctx, view(edges.sources)), upload(ctx, view(edges.targets)), {edges.nodes});
    const auto ranks = share(Array<double>(ctx, {edges.nodes}));
    const auto sweeps = static_cast<double>(pagerank(ctx, graph, *ranks).iterations);
    const double error = proved_error(edges, download(ctx, *ranks), PageRankOptions().damping);
    require_close("1 + the L1 error", 1 + error, 1, 1e-6);
    return Workload{[=, &ctx] { pagerank(ctx, graph, *ranks); },
                    0,
                    sweeps * static_cast<double>(graph.edges()),
                    {{"sweeps", sweeps}}};
  });
}

}  // namespace

void add_pagerank(Backend backend) {
  add_graph(backend, "rmat", rmat, 21);
  add_graph(backend, "crawl", crawl, 21);
  if (backend == Backend::cuda) add_graph(backend, "rmat", rmat, 24);
}

}  // namespace incerta::bench
