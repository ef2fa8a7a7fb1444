#pragma once

// Generated graphs.

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "incerta/view.hpp"

namespace incerta::bench {

/// Graph500's R-MAT, with quadrants of 0.57, 0.19, 0.19 and 0.05 and shuffled ids. An edge depends only on its number.
class Rmat {
 public:
  static constexpr Index edges_per_node = 16;

  explicit Rmat(int scale);
  using Edge = std::pair<std::uint32_t, std::uint32_t>;
  /// Fills `edges` with those numbered from `first`.
  void generate(Index first, std::span<Edge> edges) const;

 private:
  int scale_;
  std::vector<std::uint32_t> ids_;
  /// For 16 random bits: three bits of a source above three of a target.
  std::vector<std::uint8_t> levels_;
};

/// Sorted, and without repeats or self-loops, so that every peer solves the same problem.
struct Edges {
  Index nodes;
  std::vector<std::int32_t> sources{}, targets{};
};

Edges rmat(int scale);
/// Like a crawl: sites of neighbouring ids and heavy-tailed size keep 90% of their links, and a fifth keep them all, so
/// that plain power iteration converges no faster than the damping.
Edges crawl(int scale);

/// Like a road map: a square grid of two-way streets, three in ten of which are missing.
Edges road_grid(Index side);
/// The graph of these pairs, each a source above a target.
Edges simple_graph(Index nodes, std::vector<std::uint64_t> pairs);
inline std::uint64_t packed(std::uint64_t source, std::uint64_t target) { return source << 32 | target; }

/// Proves the error apart from the library: any vector is within its residual / (1 - damping) of the ranks.
double proved_error(const Edges& edges, const std::vector<double>& ranks, double damping);

/// Writes NAME.i32, and with `as_text` NAME.mtx, to the folder INCERTA_BENCH_DATA if that is set.
void save_for_peers(const Edges& edges, const std::string& name, bool as_text);

}  // namespace incerta::bench
