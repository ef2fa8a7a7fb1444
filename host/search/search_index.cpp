#include <algorithm>
#include <filesystem>

#include "host/io/file/words.hpp"
#include "host/search/documents.hpp"
#include "host/search/keyword_index.hpp"
#include "incerta/array.hpp"
#include "incerta/io/search.hpp"

namespace incerta::io {

struct SearchIndex::Parts {
  struct Entry {
    std::string id;
    std::string title;
    std::string url;
    double pagerank = 0;
  };

  std::string path;
  KeywordIndex keywords;
  std::vector<Entry> documents;
  /// The first line of a document that nothing but its line names.
  std::optional<Index> unnamed_line;
  bool has_links = false;
};

SearchIndex::SearchIndex(const std::string& path, const ReadOptions& reading) : parts_(std::make_unique<Parts>()) {
  parts_->path = path;
  const Index skipped = for_each_document(path, reading.format, [&](const Document& document) {
    if (document.id_is_line_number && !parts_->unnamed_line) parts_->unnamed_line = parse_number<Index>(document.id);
    parts_->keywords.add(document.title, document.text);
    parts_->documents.push_back({document.id, document.title, document.url});
  });
  if (skipped > 0) reading.notice(fmt::format("passed over {} file(s) that are not text", skipped));
  if (documents() == 0) refuse(path, "has no documents");
}

SearchIndex::SearchIndex(SearchIndex&& other) noexcept = default;
SearchIndex::~SearchIndex() = default;

Index SearchIndex::documents() const { return std::ssize(parts_->documents); }

Index SearchIndex::rank_by_links(Context& ctx, const LabelledGraph& links) {
  if (parts_->unnamed_line)
    refuse(place_of_line(parts_->path, *parts_->unnamed_line), R"(has no "id", "url" or "title" for links to name)");
  if (links.ids.size() != links.nodes()) refuse_option("links", "must be a whole graph, with an id for each node");
  const Array<double> ranks(ctx, {links.nodes()});
  pagerank(ctx, links, ranks);
  const std::vector<double> scores = download(ctx, ranks);

  const bool are_files = type_of_path(parts_->path) == std::filesystem::file_type::directory;
  Index unlinked = 0;
  for (Parts::Entry& document : parts_->documents) {
    std::optional<std::int32_t> node = links.ids.find(document.id);
    if (!node)
      node =
          links.ids.find(are_files ? std::filesystem::path(document.id).replace_extension().string() : document.title);
    if (!node) node = links.ids.find(document.url);
    document.pagerank = node ? scores[*node] : 0;
    unlinked += node ? 0 : 1;
  }
  parts_->has_links = unlinked < documents();
  if (!parts_->has_links) {
    refuse_option("links", "links none of the documents: it has ids such as {}, and they have ids such as {}",
                  shown(links.ids.spelled(0)), shown(parts_->documents[0].id));
  }
  return unlinked;
}

// Each part is a share of the best among the hits, so that neither scale swamps the other.
std::vector<SearchHit> SearchIndex::search(std::string_view query, const SearchOptions& options) {
  if (!(options.link_share >= 0 && options.link_share <= 1))
    refuse_option("link_share", "{} is outside [0, 1]", options.link_share);
  if (trimmed(query).empty()) refuse_option("query", "has no words");
  std::vector<SearchHit> hits;
  double best_relevance = 0;
  double best_pagerank = 0;
  for (const auto& [place, relevance] : parts_->keywords.find(query, options.any)) {
    const Parts::Entry& document = parts_->documents[place];
    hits.push_back({.id = document.id, .title = document.title, .relevance = relevance, .pagerank = document.pagerank});
    best_relevance = std::max(best_relevance, relevance);
    best_pagerank = std::max(best_pagerank, document.pagerank);
  }
  const double link_share = parts_->has_links ? options.link_share : 0;
  for (SearchHit& hit : hits) {
    hit.relevance_part = (1 - link_share) * hit.relevance / best_relevance;
    hit.pagerank_part = best_pagerank > 0 ? link_share * hit.pagerank / best_pagerank : 0;
  }
  std::ranges::stable_sort(hits, std::greater(), &SearchHit::score);
  return hits;
}

}  // namespace incerta::io
