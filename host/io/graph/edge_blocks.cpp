#include "host/io/graph/edge_blocks.hpp"

#include <xxhash.h>

#include "host/core/tiles.hpp"
#include "host/io/file/in_order.hpp"
#include "incerta/graph.hpp"

namespace incerta::io {
namespace {

struct Work {
  std::string text;
  Index position = 0;
  double progress = 0;
  EdgeBlock edges;
  Index lines = 0;
  bool refused = false;
};

}  // namespace

EdgeBudget::EdgeBudget(const ExpectedSize& expected, const SharedReading& reading, EdgeFile& file)
    : expected_(expected), spilling_(reading.spilling), file_(file) {
  const double held =
      edge_list_bytes(static_cast<double>(file.sources.size())) + (expected.ids != nullptr ? expected.ids->bytes() : 0);
  available_ = available_host_memory() + held;
  if (spilling_ != nullptr && spilling_->memory > 0) available_ = std::min(available_, spilling_->memory);
}

double EdgeBudget::edge_list_bytes(double edges) const {
  return edges * static_cast<double>(2 * sizeof(Handle) + (expected_.weighted ? sizeof(double) : 0));
}

double EdgeBudget::id_bytes() const {
  const Index own_nodes = expected_.nodes / expected_.own.count;
  return expected_.ids != nullptr ? expected_.ids->bytes() : sizeof(std::uint64_t) * static_cast<double>(own_nodes);
}

double EdgeBudget::bytes_needed(double edges) const {
  const auto directed = static_cast<Index>(std::min(edges, 1e18) * (file_.undirected ? 2 : 1));
  const double building =
      Graph::bytes_to_build(Backend::cpu, expected_.nodes / expected_.own.count, directed, expected_.weighted);
  // The ids' table is gone before building starts.
  return edge_list_bytes(edges) + (expected_.ids != nullptr ? std::max(id_bytes(), building) : id_bytes() + building);
}

void EdgeBudget::require(std::string_view name, double certain, double likely) const {
  if (spilling_ != nullptr && id_bytes() > available_) {
    refuse(name, "its ids alone need {:.3g} GB of memory or more, but {:.3g} GB is free or allowed by [[memory]]",
           id_bytes() / 1e9, available_ / 1e9);
  }
  if (bytes_needed(certain) <= available_) return;
  if (spilling_ != nullptr) return file_.spill(spilling_->spill_folder);
  refuse(name, "a graph of {}{:.3g} edges needs {:.3g} GB of memory or more, but {:.3g} GB is free{}",
         expected_.nodes > 0 ? fmt::format("{} nodes and ", expected_.nodes) : "about ", likely,
         bytes_needed(likely) / 1e9, available_ / 1e9,
         expected_.is_convertible ? "; convert it first, which can spill to disk" : "");
}

void read_blocks(TextFile& text, Dialect dialect, TextPosition start, const ExpectedSize& expected,
                 const SharedReading& reading, const std::function<void(Rows&, EdgeBlock&)>& parse, EdgeFile& file) {
  text.drop(start.bytes);
  Index lines_before = start.lines;
  const int shares = expected.own.count;
  const EdgeBudget budget(expected, reading, file);
  // A declared count that the file is too short to hold is refused later, as a truncation.
  const double declared = 2 * expected.edges > text.size().value_or(2 * expected.edges) ? 0 : expected.edges / shares;
  text.take_share(expected.own.index, shares, dialect);
  budget.require(text.name(), declared, declared);

  const auto parse_from = [&](Work& work, Index line) {
    work.edges.sources.clear();
    work.edges.targets.clear();
    work.edges.weights.clear();
    Rows rows(work.text, dialect, text.name(), line);
    parse(rows, work.edges);
    work.lines = rows.lines_read() - line;
  };
  const auto fetch = [&](Work& work) {
    const bool more = text.next_block(work.text, dialect);
    work.position = text.position() - std::ssize(work.text);
    work.progress = expected.fraction_before + expected.fraction * text.progress();
    return more;
  };
  const auto process = [&](Work& work) {
    try {
      parse_from(work, 0);
    } catch (const Error&) {
      work.refused = true;
    }
  };
  const auto commit = [&](Work& work) {
    // A block that was refused is parsed again to throw its error, since only now are its lines' numbers known.
    if (work.refused) parse_from(work, shares > 1 ? text.lines_before(work.position) : lines_before);
    lines_before += work.lines;
    const auto edges = static_cast<double>(file.size() + std::ssize(work.edges.sources));
    constexpr double fewest_to_project = 1e6;
    const double projected = work.progress > 0 && edges > fewest_to_project ? edges / work.progress : edges;
    // Lines often lengthen through a sorted file, but seldom to twice their length.
    budget.require(text.name(), std::max(edges, projected / 2), projected);
    file.append({work.edges.sources, work.edges.targets, work.edges.weights});
    report_progress(reading.progress, work.progress);
  };
  run_in_order<Work>(reading.thread_count(), fetch, process, commit);
}

void notice_unterminated_line(std::string_view name, bool is_unterminated, const SharedReading& reading) {
  if (reading.communicator->any(is_unterminated))
    reading.notice(fmt::format("{}: the last line has no line break, so check that the file is whole", name));
}

// The edges are their own reverses if a sum of their hashes is that of the reversed edges.
Listing listing_of(Communicator& ranks, const EdgeFile& file) {
  bool has_lower = false;
  bool has_upper = false;
  file.for_each_part([&](const EdgeSpans& edges) {
    has_lower = has_lower || !std::ranges::equal(edges.sources, edges.targets, std::less_equal());
    has_upper = has_upper || !std::ranges::equal(edges.sources, edges.targets, std::greater_equal());
  });
  if (!ranks.any(has_lower) || !ranks.any(has_upper)) return Listing::one_triangle;
  std::uint64_t difference = 0;
  file.for_each_part([&](const EdgeSpans& edges) {
    for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
      const auto seed = std::bit_cast<std::uint64_t>(edges.weights.empty() ? 1.0 : edges.weights[edge]);
      const Handle ends[] = {edges.sources[edge], edges.targets[edge], edges.sources[edge]};
      difference += XXH3_64bits_withSeed(ends, 2 * sizeof(Handle), seed) -
                    XXH3_64bits_withSeed(ends + 1, 2 * sizeof(Handle), seed);
    }
  });
  return ranks.sum(difference) == 0 ? Listing::each_edge_both_ways : Listing::other;
}

void require_declared_edges(std::string_view name, std::string_view declared_by, std::uint64_t declared, Index held) {
  if (static_cast<std::uint64_t>(held) >= declared) return;
  refuse(name, "is truncated: {} promises {} entries, but it holds {}", declared_by, declared, held);
}

}  // namespace incerta::io
