#pragma once

// The words and the conditions that fuzzy rules, certainty rules and their files share.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/expressions/parser.hpp"
#include "host/expressions/text.hpp"

namespace incerta::inline rules {

/// Without a byte-order mark. Refuses more than 64 MiB.
std::vector<std::string_view> lines_of(std::string_view text);
/// The whole word, which may be an infinity or NaN.
std::optional<double> number_in(std::string_view word);

/// The place of this very name, or else of the only one that differs in letter case.
std::optional<Index> place_of(std::string_view name, const std::vector<std::string>& names);
/// As `place_of`, but refuses an unknown name with the nearest known one. `what` is such as "a term of x".
Index known_place(std::string_view name, const std::vector<std::string>& names, Index line, const std::string& what);

struct Token {
  std::string text;
  Index line = 0;
  /// Then it is a name, whatever it looks like.
  bool is_quoted = false;
};

/// Words between blanks. Each of `marks` is a word by itself, and so is anything in double quotes.
class Tokens {
 public:
  Tokens(std::string_view text, Index line, std::string_view marks, bool ignores_case = true);

  [[nodiscard]] bool ended() const { return at_ == tokens_.size(); }
  /// An empty one at the end.
  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const {
    return at_ + ahead < tokens_.size() ? tokens_[at_ + ahead] : end_;
  }
  [[nodiscard]] bool at(std::initializer_list<std::string_view> keywords, std::size_t ahead = 0) const;
  bool accept(std::string_view keyword);
  void expect(std::string_view keyword);
  const Token& take();
  /// These refuse anything else, as not being `what`.
  const Token& name(const std::string& what);
  double number(const std::string& what);
  [[noreturn]] void refuse_here(const std::string& wanted) const;

 private:
  std::vector<Token> tokens_;
  std::size_t at_ = 0;
  Token end_;
  std::string_view marks_;
  bool ignores_case_;
};

/// Clauses joined by not, and, or and parentheses, which bind in that order.
class Condition {
 public:
  /// `read_clause` takes one from the tokens.
  Condition(Tokens& tokens, const std::function<void()>& read_clause);

  /// Given each clause's value. The opposite of x is `whole` - x.
  [[nodiscard]] Value value(const std::vector<Value>& clauses, Norm both, Norm either, double whole) const;

 private:
  enum class Step { clause, opposite, both, either };
  void read(Step level, int depth, Tokens& tokens, const std::function<void()>& read_clause);

  std::vector<Step> postfix_;
};

}  // namespace incerta::inline rules
