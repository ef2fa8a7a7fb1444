#include "bench/graphs.hpp"

#include <parallel/algorithm>

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <numeric>
#include <random>
#include <tuple>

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
}

std::pair<std::uint32_t, std::uint32_t> Rmat::edge(Index number) const {
  RandomStream random(1, static_cast<std::uint32_t>(number), static_cast<std::uint32_t>(number >> 32));
  std::size_t source = 0;
  std::size_t target = 0;
  std::uint64_t fraction = 0;
  for (int level = 0; level < scale_; ++level) {
    fraction = 100 * (level % 4 == 0 ? random.bits() : fraction & UINT32_MAX);  // A word holds four percentages.
    const std::uint64_t percent = fraction >> 32;
    const int quadrant = int{percent >= 57} + int{percent >= 76} + int{percent >= 95};
    source = 2 * source + quadrant / 2;
    target = 2 * target + quadrant % 2;
  }
  return {ids_[source], ids_[target]};
}

Edges rmat(int scale) {
  const Rmat generator(scale);
  std::vector<std::uint64_t> pairs(Rmat::edges_per_node << scale);
#pragma omp parallel for
  for (Index edge = 0; edge < std::ssize(pairs); ++edge) pairs[edge] = std::apply(packed, generator.edge(edge));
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
  const char* folder = std::getenv("INCERTA_BENCH_GRAPHS");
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
