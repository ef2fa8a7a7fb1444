#pragma once

// Finds documents by keyword, and orders them by relevance and PageRank. docs/search.md has the formats and the score.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "incerta/io/graph.hpp"

namespace incerta::io {

struct SearchOptions {
  /// Finds documents with any of the words, not only those with all.
  bool any = false;
  /// PageRank's share of the score, from 0 to 1, if there are links.
  double link_share = 0.3;
};

struct SearchHit {
  std::string id;
  std::string title;
  /// BM25, with a word of the title counting double.
  double relevance = 0;
  double pagerank = 0;
  /// The relevance and the PageRank, each divided by the best among the hits and multiplied by its share of the score.
  double relevance_part = 0;
  double pagerank_part = 0;

  [[nodiscard]] double score() const { return relevance_part + pagerank_part; }
};

/// An index in memory, for one thread at a time. Letter case, accents and English endings do not count.
class SearchIndex {
 public:
  /// Reads a folder of text files, whose ids are their paths from there, or JSON Lines with an id, a title and a text.
  explicit SearchIndex(const std::string& path, const ReadOptions& reading = {});
  SearchIndex(SearchIndex&& other) noexcept;
  ~SearchIndex();

  [[nodiscard]] Index documents() const;

  /// Gives each document the PageRank of the node that names it. Returns how many have none, and so a PageRank of 0.
  /// Refuses links that name none of them. Blocks.
  Index rank_by_links(Context& ctx, const LabelledGraph& links);

  /// The hits, best first. Every character of the query is text.
  std::vector<SearchHit> search(std::string_view query, const SearchOptions& options = {});

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace incerta::io
