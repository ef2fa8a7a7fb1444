#include "host/rules/syntax.hpp"

#include <algorithm>
#include <charconv>

namespace incerta::inline rules {

std::vector<std::string_view> lines_of(std::string_view text) {
  constexpr std::size_t most_bytes = std::size_t{64} << 20;
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.size() > most_bytes) refuse_text(0, "the rules are longer than 64 MiB");
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find_first_of("\r\n")));
    text.remove_prefix(lines.back().size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1);
  }
  return lines;
}

std::optional<double> number_in(std::string_view word) {
  if (word.starts_with('+')) word.remove_prefix(1);
  double number = 0;
  const auto [end, failure] = std::from_chars(word.data(), word.data() + word.size(), number);
  return failure == std::errc() && end == word.data() + word.size() ? std::optional(number) : std::nullopt;
}

std::optional<Index> index_of_name(std::string_view name, const std::vector<std::string>& names) {
  if (const auto found = std::ranges::find(names, name); found != names.end()) return found - names.begin();
  const auto alike = [sought = lowered(name)](const std::string& other) { return lowered(other) == sought; };
  return std::ranges::count_if(names, alike) == 1 ? std::optional(std::ranges::find_if(names, alike) - names.begin())
                                                  : std::nullopt;
}

Index require_name(std::string_view name, const std::vector<std::string>& names, Index line, const std::string& what) {
  if (const auto place = index_of_name(name, names)) return *place;
  refuse_text(line, in_quotes(name) + " is not " + what + suggestion_for(name, names));
}

Tokens::Tokens(std::string_view text, Index line, std::string_view marks, bool ignores_case)
    : marks_(marks), ignores_case_(ignores_case) {
  const std::string ends = std::string(whitespace).append(marks);
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    end = at + 1;
    if (text[at] == '"') {
      end = text.find('"', end) + 1;
      if (end == 0) refuse_text(line, "a quote is left open");
      tokens_.push_back({std::string(text.substr(at + 1, end - at - 2)), line, true});
    } else if (whitespace.find(text[at]) == std::string_view::npos) {
      if (marks.find(text[at]) == std::string_view::npos) end = std::min(text.size(), text.find_first_of(ends, at));
      tokens_.push_back({std::string(text.substr(at, end - at)), line});
    } else if (text[at] == '\n' && line > 0) {
      ++line;
    }
  }
  end_.line = tokens_.empty() ? line : tokens_.back().line;
}

bool Tokens::at(std::initializer_list<std::string_view> keywords, std::size_t ahead) const {
  const Token& token = peek(ahead);
  return !token.is_quoted && std::ranges::count(keywords, ignores_case_ ? lowered(token.text) : token.text) > 0;
}

bool Tokens::accept(std::string_view keyword) {
  if (!at({keyword})) return false;
  ++at_;
  return true;
}

void Tokens::expect(std::string_view keyword) {
  if (!accept(keyword)) refuse_here(in_quotes(keyword));
}

const Token& Tokens::take() { return ended() ? end_ : tokens_[at_++]; }

const Token& Tokens::name(const std::string& what) {
  if (ended() || (!peek().is_quoted && marks_.find(peek().text[0]) != std::string_view::npos)) refuse_here(what);
  return take();
}

double Tokens::number(const std::string& what) {
  const std::optional<double> number = number_in(peek().text);
  if (!number) refuse_here(what);
  take();
  return *number;
}

void Tokens::refuse_here(const std::string& wanted) const {
  refuse_text(peek().line,
              "there should be " + wanted + (ended() ? " at the end" : " in place of " + in_quotes(peek().text)));
}

Condition::Condition(Tokens& tokens, const std::function<void()>& read_clause) {
  read(Step::disjunction, 0, tokens, read_clause);
}

// NOLINTNEXTLINE(misc-no-recursion): its depth is limited.
void Condition::read(Step level, int depth, Tokens& tokens, const std::function<void()>& read_clause) {
  if (depth > deepest_nesting) refuse_text(tokens.peek().line, "the condition is nested more than 200 deep");
  if (level != Step::clause) {
    const Step below = level == Step::disjunction ? Step::conjunction : Step::clause;
    read(below, depth, tokens, read_clause);
    while (tokens.accept(level == Step::disjunction ? "or" : "and")) {
      read(below, depth, tokens, read_clause);
      postfix_.push_back(level);
    }
  } else if (tokens.accept("not")) {
    read(Step::clause, depth + 1, tokens, read_clause);
    postfix_.push_back(Step::negation);
  } else if (tokens.accept("(")) {
    read(Step::disjunction, depth + 1, tokens, read_clause);
    tokens.expect(")");
  } else {
    read_clause();
    postfix_.push_back(Step::clause);
  }
}

Value Condition::value(const std::vector<Value>& clauses, Norm conjunction, Norm disjunction, double whole) const {
  std::vector<Value> stack;
  auto next = clauses.begin();
  for (const Step step : postfix_) {
    if (step == Step::clause) {
      stack.push_back(*next++);
    } else if (step == Step::negation) {
      stack.back() = whole - stack.back();
    } else {
      stack.end()[-2] = norm_of(step == Step::conjunction ? conjunction : disjunction, stack.end()[-2], stack.back());
      stack.pop_back();
    }
  }
  return stack.back();
}

}  // namespace incerta::inline rules
