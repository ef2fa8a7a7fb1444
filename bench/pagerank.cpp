#include <parallel/algorithm>

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <numeric>
#include <random>

#include "bench/workload.hpp"

namespace incerta::bench {
namespace {

struct Edges {
  Index nodes;
  std::vector<std::int32_t> sources{}, targets{};
};

// Graph500's R-MAT: 16 edges a node, quadrants of 0.57, 0.19, 0.19 and 0.05, and shuffled ids.
// Repeated edges and self-loops are dropped, so that every peer solves the same problem.
Edges rmat(int scale) {
  const Index nodes = Index{1} << scale;
  std::vector<std::uint64_t> ids(nodes);
  std::iota(ids.begin(), ids.end(), 0);
  std::shuffle(ids.begin(), ids.end(), std::mt19937(1));
  std::vector<std::uint64_t> pairs(16 * nodes);
#pragma omp parallel for
  for (Index edge = 0; edge < 16 * nodes; ++edge) {
    RandomStream random(1, static_cast<std::uint32_t>(edge));
    std::size_t source = 0;
    std::size_t target = 0;
    for (int level = 0; level < scale; ++level) {
      const std::uint32_t percent = random.below(100);
      const int quadrant = int{percent >= 57} + int{percent >= 76} + int{percent >= 95};
      source = 2 * source + quadrant / 2;
      target = 2 * target + quadrant % 2;
    }
    pairs[edge] = ids[source] << 32 | ids[target];
  }
  __gnu_parallel::sort(pairs.begin(), pairs.end());
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  std::erase_if(pairs, [](std::uint64_t pair) { return pair >> 32 == (pair & UINT32_MAX); });

  Edges edges{nodes};
  edges.sources.reserve(pairs.size());
  edges.targets.reserve(pairs.size());
  for (const std::uint64_t pair : pairs) {
    edges.sources.push_back(static_cast<std::int32_t>(pair >> 32));
    edges.targets.push_back(static_cast<std::int32_t>(pair));
  }
  return edges;
}

// The peers read the very same graph.
void save_for_peers(const Edges& edges, const std::string& name) {
  const char* folder = std::getenv("INCERTA_BENCH_GRAPHS");
  if (folder == nullptr) return;
  std::ofstream file(std::string(folder) + "/" + name + ".i32", std::ios::binary);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  for (const auto* ends : {&edges.sources, &edges.targets})
    file.write(reinterpret_cast<const char*>(ends->data()), 4 * std::ssize(*ends));
}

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

void add_rmat(Backend backend, int scale) {
  const std::string name = "rmat" + std::to_string(scale);
  add("pagerank", backend, name, [=](Context& ctx) {
    const Edges edges = rmat(scale);
    save_for_peers(edges, name);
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
  add_rmat(backend, 21);
  if (backend == Backend::cuda) add_rmat(backend, 24);
}

}  // namespace incerta::bench
