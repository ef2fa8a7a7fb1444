#pragma once

// The tokeniser and the conditions that fuzzy rules, certainty rules and their files share.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/expressions/parser.hpp"
#include "host/expressions/text.hpp"

namespace incerta::inline rules {

/// Splits a text into lines, without any byte-order mark. Refuses more than 64 MiB.
std::vector<std::string_view> lines_of(std::string_view text);
/// The number that the whole word spells, if any. It may be an infinity or NaN.
std::optional<double> number_in(std::string_view word);

/// The index of this very name, or else of the only one that differs in letter case.
std::optional<Index> index_of_name(std::string_view name, const std::vector<std::string>& names);
/// As `index_of_name`, but refuses an unknown name with the nearest known one. `what` is such as "a term of x".
Index require_name(std::string_view name, const std::vector<std::string>& names, Index line, const std::string& what);

struct Token {
  std::string text;
  Index line = 0;
  /// A quoted token is a name, whatever it looks like.
  bool is_quoted = false;
};

/// Splits at whitespace. Each of `marks` is a token by itself, and so is anything in double quotes.
class Tokens {
 public:
  Tokens(std::string_view text, Index line, std::string_view marks, bool ignores_case = true);

  [[nodiscard]] bool ended() const { return at_ == tokens_.size(); }
  /// Gives an empty token past the end.
  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const {
    return at_ + ahead < tokens_.size() ? tokens_[at_ + ahead] : end_;
  }
  [[nodiscard]] bool at(std::initializer_list<std::string_view> keywords, std::size_t ahead = 0) const;
  bool accept(std::string_view keyword);
  void expect(std::string_view keyword);
  const Token& take();
  /// `name` and `number` refuse any other token, as not being `what`.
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
  /// `read_clause` consumes one clause from the tokens.
  Condition(Tokens& tokens, const std::function<void()>& read_clause);

  /// The condition's value, given each clause's. The negation of x is `whole` - x.
  [[nodiscard]] Value value(const std::vector<Value>& clauses, Norm conjunction, Norm disjunction, double whole) const;

 private:
  enum class Step { clause, negation, conjunction, disjunction };
  void read(Step level, int depth, Tokens& tokens, const std::function<void()>& read_clause);

  std::vector<Step> postfix_;
};

}  // namespace incerta::inline rules
