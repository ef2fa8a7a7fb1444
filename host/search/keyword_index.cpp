#include "host/search/keyword_index.hpp"

#include <sqlite3.h>

#include <string>

#include "host/io/file/refuse.hpp"
#include "host/search/terms.hpp"

namespace incerta::io {
namespace {

// Each term becomes an FTS5 string, which is a phrase if it has spaces. No term holds a quote.
std::string expression_for(std::string_view query, bool any) {
  const std::string terms = search_terms(query);
  std::string expression;
  std::size_t end = 0;
  for (std::size_t at = terms.find_first_not_of('\n'); at != std::string::npos;
       at = terms.find_first_not_of('\n', end)) {
    end = terms.find('\n', at);
    expression += fmt::format("{}\"{}\" ", any && !expression.empty() ? "OR " : "", terms.substr(at, end - at));
  }
  return expression;
}

}  // namespace

KeywordIndex::KeywordIndex() : database_(nullptr, sqlite3_close), insert_(nullptr, sqlite3_finalize) {
  sqlite3* opened = nullptr;
  const int status = sqlite3_open(":memory:", &opened);
  database_.reset(opened);
  check(status);
  step(
      prepare("CREATE VIRTUAL TABLE documents USING fts5(title, text, content = '', "
              "tokenize = 'porter ascii')"));
  step(prepare("BEGIN"));
  insert_ = prepare("INSERT INTO documents (title, text) VALUES (?, ?)");
}

void KeywordIndex::add(std::string_view title, std::string_view text) {
  const std::string terms[] = {search_terms(title), search_terms(text)};
  bind(insert_, 1, terms[0]);
  bind(insert_, 2, terms[1]);
  step(insert_);
  check(sqlite3_reset(insert_.get()));
}

std::vector<KeywordIndex::Hit> KeywordIndex::find(std::string_view query, bool any) {
  const std::string expression = expression_for(query, any);
  if (expression.empty()) return {};
  const Statement select =
      prepare("SELECT rowid - 1, -bm25(documents, 2.0, 1.0) FROM documents WHERE documents MATCH ?");
  bind(select, 1, expression);
  std::vector<Hit> hits;
  while (step(select)) hits.push_back({sqlite3_column_int64(select.get(), 0), sqlite3_column_double(select.get(), 1)});
  return hits;
}

KeywordIndex::Statement KeywordIndex::prepare(const char* sql) {
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(database_.get(), sql, -1, &statement, nullptr));
  return {statement, sqlite3_finalize};
}

void KeywordIndex::bind(const Statement& statement, int position, std::string_view text) {
  check(sqlite3_bind_text64(statement.get(), position, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8));
}

bool KeywordIndex::step(const Statement& statement) {
  const int status = sqlite3_step(statement.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) check(status);
  return status == SQLITE_ROW;
}

void KeywordIndex::check(int status) {
  if (status != SQLITE_OK) refuse("SQLite", "{}", sqlite3_errmsg(database_.get()));
}

}  // namespace incerta::io
