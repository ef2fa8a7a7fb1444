#include "host/graph/partitioner.hpp"

#include "incerta/random.hpp"

namespace incerta::inline graph {

Partitioner::Partitioner(Communicator& communicator, const EdgeList& edges, Index nodes) {
  constexpr Index samples_per_rank = 4096;
  constexpr Index fewest_hub_samples = samples_per_rank / 64;
  const Index ranks = communicator.size();
  const Index ends = edges.size() * (edges.undirected ? 2 : 1);
  const Index step = std::max<Index>(1, (communicator.sum(ends) + nodes) / (samples_per_rank * ranks));
  RandomStream random(0, static_cast<std::uint32_t>(communicator.rank()));
  std::vector<Index> own;
  for (Index first = 0; first + step <= ends; first += step) {
    const Index at = first + static_cast<Index>(random.uniform() * static_cast<double>(step));
    own.push_back(at < edges.size() ? edges.target(at) : edges.source(at - edges.size()));
  }
  std::vector<Index> samples = communicator.join(own);
  for (Index node = 0; node < nodes; node += step) samples.push_back(node);  // A node is about as much work as an edge.
  std::ranges::sort(samples);

  for (Index rank = 0; rank <= ranks; ++rank) {
    const Index cut = rank * std::ssize(samples) / ranks;
    first_samples_.push_back(cut);
    first_nodes_.push_back(rank == ranks ? nodes : cut == 0 ? 0 : samples[cut - 1] + 1);
  }
  for (Index rank = 0; rank < ranks; ++rank) {
    const auto [first, end] = std::equal_range(samples.begin(), samples.end(), first_nodes_[rank + 1] - 1);
    hub_samples_.push_back({first - samples.begin(), end - first >= fewest_hub_samples ? end - first : 0});
  }
}

}  // namespace incerta::inline graph
