#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/cli/framework/run.hpp"
#include "incerta/io/graph.hpp"

namespace incerta::cli {

inline constexpr Index nodes_shown = 10;

struct RankListing {
  std::optional<Index> top;
  /// The path of a file of names, or empty.
  std::string names;
  /// Empty unless there is a ranking for each of several named sets.
  std::vector<std::string> sets{};
};

/// Takes rankings to the output table and the summary. Ids and names are looked up only for what is written. Every call
/// is collective.
class RankPrinter {
 public:
  RankPrinter(Run& run, io::NodeIds ids, RankListing listing);

  /// How many nodes each ranking needs.
  [[nodiscard]] Index kept() const { return kept_; }
  /// The number of rankings so far.
  [[nodiscard]] std::size_t added() const { return written_ + waiting_.size(); }

  void add(const io::Ranking& ranking);
  void summarize(const PageRankResult& result, Index own_edges);

 private:
  [[nodiscard]] bool has_names() const { return !listing_.names.empty(); }
  /// Reads the names of these nodes, and starts a table of so many rows.
  void start(std::vector<std::int32_t> nodes, Index rows);
  void write(const io::Ranking& ranking);
  [[nodiscard]] std::string_view name_of(std::int32_t node) const;

  Run& run_;
  io::NodeIds ids_;
  RankListing listing_;
  Index nodes_;
  Index shown_;
  Index kept_;
  /// Short rankings wait for the end, so that one reading finds just their names.
  bool waits_;
  std::vector<io::Ranking> waiting_;
  std::size_t written_ = 0;
  std::vector<std::int32_t> named_nodes_;
  std::vector<std::string> names_;
  Json top_ = Json::array();
  std::vector<std::string> lines_;
};

}  // namespace incerta::cli
