#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "incerta/view.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace incerta::io {

/// An inverted index in memory, by SQLite's FTS5. Letter case, accents and English endings do not count.
class KeywordIndex {
 public:
  struct Hit {
    /// The document's index from 0, in the order of adding.
    Index document;
    /// BM25, with a word of the title counting double.
    double relevance;
  };

  KeywordIndex();
  void add(std::string_view title, std::string_view text);
  /// The documents with all the words of `query`, or with `any` of them. No character of the query is an operator.
  std::vector<Hit> find(std::string_view query, bool any);

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;
  Statement prepare(const char* sql);
  void bind(const Statement& statement, int position, std::string_view text);
  /// Runs a statement to its next row, and says whether there is one.
  bool step(const Statement& statement);
  void check(int status);

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
  Statement insert_;
};

}  // namespace incerta::io
