#pragma once

#include <algorithm>
#include <string_view>

#include "tests/ptx/fault.hpp"

namespace ptx {

/// Splits PTX into words, strings and single marks. The token after the last is empty.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : rest_(text) { take(); }

  [[nodiscard]] std::string_view peek() const { return next_; }

  std::string_view take() {
    const std::string_view taken = next_;
    skip_whitespace_and_comments();
    next_ = rest_.substr(0, token_length());
    rest_.remove_prefix(next_.size());
    return taken;
  }

  bool accept(std::string_view token) {
    if (next_ != token) return false;
    take();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail("cannot parse PTX: expected ", token, " before ", next_, rest_.substr(0, 60));
  }

  /// Skips to the end of a statement, or of a function's body, and returns the text from `start`.
  std::string_view skip_statement(const char* start) {
    const char* const end = rest_.data() + rest_.size();
    const char* at = next_.data();
    for (int depth = 0; at < end;) {
      if (*at == '/' && at + 1 < end && at[1] == '/') at = std::find(at, end - 1, '\n');
      const char mark = *at++;
      if (mark == '{') ++depth;
      if (mark == '}') --depth;
      if (depth == 0 && (mark == '}' || mark == ';')) break;
    }
    rest_ = {at, end};
    take();
    return {start, at};
  }

 private:
  static bool is_in_word(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '$' ||
           c == '%' || c == '.';
  }

  void skip_whitespace_and_comments() {
    for (;;) {
      rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
      if (!rest_.starts_with("//")) return;
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    }
  }

  [[nodiscard]] std::size_t token_length() const {
    if (rest_.starts_with('"')) return rest_.find('"', 1) + 1;
    std::size_t length = 0;
    for (;;) {
      while (length < rest_.size() && is_in_word(rest_[length])) ++length;
      if (!rest_.substr(length).starts_with("::")) return std::max<std::size_t>(length, 1);
      length += 2;
    }
  }

  std::string_view rest_;
  std::string_view next_;
};

}  // namespace ptx
