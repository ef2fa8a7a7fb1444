#include <algorithm>
#include <filesystem>
#include <memory>

#include "host/cli/framework/ids.hpp"
#include "host/cli/graph/graph_input.hpp"
#include "host/search/documents.hpp"
#include "host/search/keyword_index.hpp"
#include "incerta/pagerank.hpp"

namespace incerta::cli {
namespace {

constexpr Index hits_shown = 10;

struct SearchFlags {
  std::string documents;
  std::string query;
  GraphFlags links;
  bool any = false;
  double link_share = 0.3;
  std::optional<Index> top;
};

struct Entry {
  std::string id;
  std::string title;
  std::string url;
  double pagerank = 0;
};

struct Result {
  const Entry* document;
  double relevance;
  double relevance_part = 0;
  double pagerank_part = 0;

  [[nodiscard]] double score() const { return relevance_part + pagerank_part; }
};

void add_pageranks(Run& run, const SearchFlags& flags, std::vector<Entry>& documents) {
  GraphInput links(run, flags.links);
  std::vector<double> scores;
  links.use_where_it_fits([&](const Graph& graph) {
    run.enter(Phase::compute);
    const Array<double> ranks(run.context(), {graph.nodes()});
    pagerank(run.context(), graph, ranks);
    scores = download(run.context(), ranks);
  });
  const bool are_files = std::filesystem::is_directory(flags.documents);
  Index unlinked = 0;
  for (Entry& document : documents) {
    auto node = links.ids().find(document.id);
    if (!node)
      node = links.ids().find(are_files ? std::filesystem::path(document.id).replace_extension().string()
                                        : document.title);
    if (!node) node = links.ids().find(document.url);
    document.pagerank = node ? scores[*node] : 0;
    unlinked += node ? 0 : 1;
  }
  if (unlinked == std::ssize(documents)) {
    io::refuse(flags.links.paths[0], "links none of the documents: it has ids such as {}, and they have ids such as {}",
               io::shown(links.ids().spelled(0)), io::shown(documents[0].id));
  }
  if (unlinked > 0) run.notice(fmt::format("{} document(s) are in no link, and have a PageRank of 0", unlinked));
}

// Each part is a share of the best among the hits, so that neither scale swamps the other.
void score(std::vector<Result>& results, double link_share) {
  double best_relevance = 0;
  double best_pagerank = 0;
  for (const Result& result : results) {
    best_relevance = std::max(best_relevance, result.relevance);
    best_pagerank = std::max(best_pagerank, result.document->pagerank);
  }
  for (Result& result : results) {
    result.relevance_part = (1 - link_share) * result.relevance / best_relevance;
    result.pagerank_part = best_pagerank > 0 ? link_share * result.document->pagerank / best_pagerank : 0;
  }
  std::stable_sort(results.begin(), results.end(),
                   [](const Result& a, const Result& b) { return a.score() > b.score(); });
}

void report(Run& run, const SearchFlags& flags, Index documents, const std::vector<Result>& results) {
  run.enter(Phase::write);
  const Index hits = std::ssize(results);
  if (io::TableWriter* table = run.table()) {
    const Index rows = std::min(hits, flags.top.value_or(hits));
    table->start({text_column(
                      "document", rows, [&](Index i) -> auto& { return results[i].document->id; }),
                  {"score"},
                  {"relevance_part"},
                  {"pagerank_part"},
                  {"relevance"},
                  {"pagerank"},
                  text_column(
                      "title", rows, [&](Index i) -> auto& { return results[i].document->title; })},
                 rows);
    table->add(rows, [&](Index i, io::Cells& cells) {
      const Result& result = results[i];
      cells << result.document->id << result.score() << result.relevance_part << result.pagerank_part
            << result.relevance << result.document->pagerank << result.document->title;
    });
  }
  run.summary = {{"documents", documents}, {"hits", hits}, {"top", nlohmann::ordered_json::array()}};
  run.say("{} of {} documents match", hits, documents);
  if (hits > 0) run.say("score = relevance + pagerank  document");
  for (const Result& result : std::span(results).first(std::min(hits, flags.top.value_or(hits_shown)))) {
    const Entry& document = *result.document;
    run.summary["top"].push_back({{"document", document.id},
                                  {"score", result.score()},
                                  {"relevance_part", result.relevance_part},
                                  {"pagerank_part", result.pagerank_part},
                                  {"relevance", result.relevance},
                                  {"pagerank", document.pagerank},
                                  {"title", document.title}});
    const bool titled = !document.title.empty() && document.title != document.id;
    run.say("{:.3f}   {:>9.3f}   {:>8.3f}  {}", result.score(), result.relevance_part, result.pagerank_part,
            io::printable(titled ? document.id + "  " + document.title : document.id));
  }
}

Exit run_search(const SearchFlags& flags, const CommonFlags& common) {
  if (!(flags.link_share >= 0 && flags.link_share <= 1))
    io::refuse("--link-share", "{} is outside [0, 1]", flags.link_share);
  if (flags.top.value_or(1) < 1) io::refuse("--top", "must be at least 1");
  if (io::trimmed(flags.query).empty()) io::refuse("QUERY", "has no words");
  Run run(common);
  io::KeywordIndex index;
  std::vector<Entry> documents;
  const Index passed_over =
      io::for_each_document(flags.documents, run.reading().secondary().format, [&](const io::Document& document) {
        if (document.id_is_line_number && !flags.links.paths.empty()) {
          io::refuse(fmt::format("{}, line {}", flags.documents, document.id),
                     "has no \"id\", \"url\" or \"title\" for links to name");
        }
        index.add(document.title, document.text);
        documents.push_back({document.id, document.title, document.url});
      });
  if (passed_over > 0) run.notice(fmt::format("passed over {} file(s) that are not text", passed_over));
  if (documents.empty()) io::refuse(flags.documents, "has no documents");
  const bool linked = !flags.links.paths.empty();
  if (linked) add_pageranks(run, flags, documents);

  run.enter(Phase::compute);
  std::vector<Result> results;
  for (const auto& [document, relevance] : index.find(flags.query, flags.any))
    results.push_back({&documents[document], relevance});
  score(results, linked ? flags.link_share : 0);
  report(run, flags, std::ssize(documents), results);
  run.finish();
  return Exit::success;
}

}  // namespace

Command search_command() {
  const auto flags = std::make_shared<SearchFlags>();
  const std::vector<Flag> own{
      {"DOCUMENTS", InputPath{&flags->documents}, "A folder of text files, or JSON Lines with id, title and text"},
      {"QUERY", &flags->query, "Words to find"},
      {"--any", &flags->any, "Find documents with any of the words, not only those with all"},
      {"--link-share", &flags->link_share, "PageRank's share of the score (default 0.3)"},
      {"--top", &flags->top, "Print, and write, only this many hits (default: print 10, write all)"}};
  return {"search", "Find documents by keyword, and order them by relevance and PageRank", Writes::table,
          joined({own, flags->links.table("--links")}),
          [flags](const CommonFlags& common) { return run_search(*flags, common); }};
}

}  // namespace incerta::cli
