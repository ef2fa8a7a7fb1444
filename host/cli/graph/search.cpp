#include "incerta/io/search.hpp"
#include "host/cli/graph/graph_flags.hpp"

namespace incerta::cli {
namespace {

constexpr Index hits_shown = 10;

struct SearchFlags {
  std::string documents;
  std::string query;
  GraphFlags links;
  io::SearchOptions options;
  std::optional<Index> top;
};

void write_hits(io::TableWriter& table, std::span<const io::SearchHit> hits) {
  const Index rows = std::ssize(hits);
  table.start({io::text_column("document", rows, [&](Index i) -> std::string_view { return hits[i].id; }),
               {"score"},
               {"relevance_part"},
               {"pagerank_part"},
               {"relevance"},
               {"pagerank"},
               io::text_column("title", rows, [&](Index i) -> std::string_view { return hits[i].title; })},
              rows);
  table.add(rows, [&](Index i, io::Cells& cells) {
    const io::SearchHit& hit = hits[i];
    cells << hit.id << hit.score() << hit.relevance_part << hit.pagerank_part << hit.relevance << hit.pagerank
          << hit.title;
  });
}

void show_hits(Run& run, std::span<const io::SearchHit> hits) {
  run.summary["top"] = Json::array();
  if (!hits.empty()) run.say("score = relevance + pagerank  document");
  for (const io::SearchHit& hit : hits) {
    run.summary["top"].push_back({{"document", hit.id},
                                  {"score", hit.score()},
                                  {"relevance_part", hit.relevance_part},
                                  {"pagerank_part", hit.pagerank_part},
                                  {"relevance", hit.relevance},
                                  {"pagerank", hit.pagerank},
                                  {"title", hit.title}});
    const bool has_title = !hit.title.empty() && hit.title != hit.id;
    run.say("{:.3f}   {:>9.3f}   {:>8.3f}  {}", hit.score(), hit.relevance_part, hit.pagerank_part,
            io::printable(has_title ? hit.id + "  " + hit.title : hit.id));
  }
}

Exit run_search(const SearchFlags& flags, const CommonFlags& common) {
  if (flags.top.value_or(1) < 1) refuse_value("--top", "must be at least 1");
  Run run(common);
  io::SearchIndex index(flags.documents, run.reading().secondary());
  if (!flags.links.paths.empty()) {
    io::GraphFiles files = flags.links.read(run);
    run.with_cpu_fallback("graph", files.job(), [&] {
      const io::LabelledGraph links = files.build(run.context());
      run.enter(Phase::compute);
      if (const Index unlinked = index.rank_by_links(run.context(), links); unlinked > 0)
        run.notice(fmt::format("{} document(s) are in no link, and have a PageRank of 0", unlinked));
    });
  }
  run.enter(Phase::compute);
  const std::vector<io::SearchHit> hits = index.search(flags.query, flags.options);

  run.enter(Phase::write);
  const auto best = [&](Index by_default) {
    return std::span(hits).first(std::min(std::ssize(hits), flags.top.value_or(by_default)));
  };
  if (run.table() != nullptr) write_hits(*run.table(), best(std::ssize(hits)));
  run.summary = {{"documents", index.documents()}, {"hits", hits.size()}};
  run.say("{} of {} documents match", hits.size(), index.documents());
  show_hits(run, best(hits_shown));
  run.finish();
  return Exit::success;
}

}  // namespace

Command search_command() {
  const auto flags = std::make_shared<SearchFlags>();
  const std::vector<Flag> own{
      {"DOCUMENTS", InputPath{&flags->documents}, "A folder of text files, or JSON Lines with id, title and text"},
      {"QUERY", &flags->query, "Words to find"},
      {"--any", &flags->options.any, "Find documents with any of the words, not only those with all"},
      {"--link-share", &flags->options.link_share, "PageRank's share of the score (default 0.3)"},
      {"--top", &flags->top, "Print, and write, only this many hits (default: print 10, write all)"}};
  return {.name = "search",
          .help = "Find documents by keyword, and order them by relevance and PageRank",
          .writes = Writes::table,
          .flags = joined({own, flags->links.table("--links")}),
          .run = [flags](const CommonFlags& common) { return run_search(*flags, common); }};
}

}  // namespace incerta::cli
