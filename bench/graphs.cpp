#include "bench/graphs.hpp"

#include <parallel/algorithm>

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <numeric>
#include <random>

#include "incerta/random.hpp"

namespace incerta::bench {

Edges simple_graph(Index nodes, std::vector<std::uint64_t> pairs) {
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

Rmat::Rmat(int scale) : scale_(scale), ids_(std::size_t{1} << scale) {
  std::iota(ids_.begin(), ids_.end(), 0);
  std::shuffle(ids_.begin(), ids_.end(), std::mt19937(1));
  constexpr double quadrants[2][2] = {{0.57, 0.19}, {0.19, 0.05}};
  double so_far = 0;
  for (int both = 0; both < 64; ++both) {
    double chance = 1;
    for (int level = 0; level < 3; ++level) chance *= quadrants[both >> (3 + level) & 1][both >> level & 1];
    levels_.resize(std::lround(65536 * (so_far += chance)), static_cast<std::uint8_t>(both));
  }
}

void Rmat::generate(Index first, std::span<Edge> edges) const {
  const std::uint32_t mask = (1U << scale_) - 1;
  for (auto& [source, target] : edges) {
    RandomStream random(1, static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(first >> 32));
    ++first;
    source = 0;
    target = 0;
    for (int level = 0; level < scale_; level += 6) {
      const std::uint32_t bits = random.bits();
      for (const std::uint32_t both : {levels_[bits >> 16], levels_[bits & 0xFFFF]}) {
        source = source << 3 | both >> 3;
        target = target << 3 | (both & 7);
      }
    }
  }
  for (Edge& edge : edges) edge = {ids_[edge.first & mask], ids_[edge.second & mask]};
}

Edges rmat(int scale) {
  std::vector<Rmat::Edge> edges(Rmat::edges_per_node << scale);
  Rmat(scale).generate(0, edges);
  std::vector<std::uint64_t> pairs(edges.size());
  std::transform(edges.begin(), edges.end(), pairs.begin(),
                 [](Rmat::Edge edge) { return packed(edge.first, edge.second); });
  return simple_graph(Index{1} << scale, std::move(pairs));
}

Edges crawl(int scale) {
  struct Site {
    Index first;
    Index size;
  };
  const Index nodes = Index{1} << scale;
  RandomStream random(1, 0);
  const auto skewed_below = [&](Index count, int power) {
    return static_cast<Index>(static_cast<double>(count) * std::pow(random.uniform(), power));
  };
  std::vector<Site> sites;
  for (Index first = 0; first < nodes; first += sites.back().size) {
    const auto size = static_cast<Index>(std::min(5e4, 8 * std::pow(random.uniform(), -1 / 1.1)));
    sites.push_back({first, std::min(size, nodes - first)});
  }
  std::shuffle(sites.begin(), sites.end(), std::mt19937(1));

  std::vector<std::uint64_t> pairs;
  for (const Site& site : sites) {
    const bool closed = random.uniform() < 0.2;
    for (Index page = site.first; page < site.first + site.size; ++page) {
      if (!closed && random.uniform() < 0.15) continue;
      for (auto links = static_cast<Index>(std::ceil(16 * std::exp(0.8 * random.normal() - 0.32))); links > 0;
           --links) {
        const Site& to = !closed && random.uniform() < 0.1 ? sites[skewed_below(std::ssize(sites), 3)] : site;
        pairs.push_back(packed(page, to.first + skewed_below(to.size, 2)));
      }
    }
  }
  return simple_graph(nodes, std::move(pairs));
}

Edges road_grid(Index side) {
  RandomStream random(1, 0);
  std::vector<std::uint64_t> pairs;
  for (Index node = 0; node < side * side; ++node) {
    for (const Index step : {Index{1}, side}) {
      if (node / step % side == side - 1 || random.uniform() < 0.3) continue;
      pairs.insert(pairs.end(), {packed(node, node + step), packed(node + step, node)});
    }
  }
  return simple_graph(side * side, std::move(pairs));
}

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

void save_for_peers(const Edges& edges, const std::string& name, bool as_text) {
  const char* folder = std::getenv("INCERTA_BENCH_DATA");
  if (folder == nullptr) return;
  const auto create = [&](const char* extension) {
    std::ofstream file(std::string(folder) + "/" + name + extension, std::ios::binary);
    file.exceptions(std::ios::failbit | std::ios::badbit);
    return file;
  };
  std::ofstream binary = create(".i32");
  for (const auto* ends : {&edges.sources, &edges.targets}) {
    binary.write(reinterpret_cast<const char*>(ends->data()), 4 * std::ssize(*ends));
  }
  if (!as_text) return;
  std::ofstream text = create(".mtx");
  text << "%%MatrixMarket matrix coordinate pattern general\n"
       << edges.nodes << ' ' << edges.nodes << ' ' << edges.sources.size() << '\n';
  for (std::size_t i = 0; i < edges.sources.size(); ++i)
    text << edges.sources[i] + 1 << ' ' << edges.targets[i] + 1 << '\n';
}

}  // namespace incerta::bench
