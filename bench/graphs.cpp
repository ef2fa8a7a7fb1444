#include "bench/graphs.hpp"

#include <parallel/algorithm>

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <numeric>
#include <random>

#include "incerta/random.hpp"

namespace incerta::bench {
namespace {

std::uint64_t packed(std::uint64_t source, std::uint64_t target) { return source << 32 | target; }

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

}  // namespace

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
