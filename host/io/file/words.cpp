#include "host/io/file/words.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cctype>

#include "host/io/file/refuse.hpp"
#include "host/io/file/unicode.hpp"

namespace incerta::io {

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::vector<std::string> split_at_commas(const std::vector<std::string>& words) {
  std::vector<std::string> parts;
  for (std::string_view rest : words) {
    while (!rest.empty()) {
      const std::string_view part = rest.substr(0, rest.find(','));
      parts.emplace_back(trimmed(part));
      rest.remove_prefix(std::min(rest.size(), part.size() + 1));
    }
  }
  return parts;
}

bool is_among(std::string_view word, std::string_view list) {
  while (!list.empty()) {
    const std::string_view own = list.substr(0, list.find(' '));
    if (own == word) return true;
    list.remove_prefix(std::min(list.size(), own.size() + 1));
  }
  return false;
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  text = trimmed(text);
  while (!text.empty()) {
    words.push_back(text.substr(0, text.find_first_of(" \t")));
    text = trimmed(text.substr(words.back().size()));
  }
  return words;
}

void require_shallow(const Place& place, std::string_view text) {
  constexpr int deepest = 200;
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    quoted = quoted != (c == '"');
    if (quoted) {
      at += c == '\\' ? 1 : 0;
    } else if (c == ')' || c == ']' || c == '}') {
      depth = std::max(depth - 1, 0);
    } else if (c == '(' || c == '[' || c == '{') {
      ++depth;
      if (depth > deepest) refuse(place, "its brackets are more than {} deep", deepest);
    }
  }
}

std::string with_plain_spaces(std::string text) {
  for (std::size_t at = text.find(no_break_space); at != std::string::npos; at = text.find(no_break_space, at))
    text.replace(at, no_break_space.size(), 1, ' ');
  return text;
}

std::string normal_form(std::string_view text) { return with_plain_spaces(normalized(text, UTF8PROC_COMPOSE)); }

std::string lower_case(std::string_view text) { return normalized(text, UTF8PROC_CASEFOLD | UTF8PROC_COMPOSE); }

std::string folded(std::string_view name) {
  const std::string lower = normalized(name, UTF8PROC_CASEFOLD | UTF8PROC_COMPOSE | UTF8PROC_COMPAT);
  std::string key;
  for (std::size_t at = 0; at < lower.size(); ++at) {
    const bool is_hyphen = lower[at] == '-' && at > 0 && at + 1 < lower.size();
    if (!is_hyphen && !contains(" _.:/()[]#@~", {&lower[at], 1})) key += lower[at];
  }
  return key;
}

// A sign or an @ before a plain word, as in "-7" or "@alice", can call nothing.
bool is_spreadsheet_formula(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of("' \t\r\n")));
  if (text.starts_with('=')) return true;
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c >= 0x80 || c == '_' || c == '.' || c == ' ';
  };
  return text.find_first_of("+-@") == 0 && !std::all_of(text.begin() + 1, text.end(), is_plain);
}

std::string shown(std::string_view text) {
  constexpr std::size_t longest_shown = 40;
  return fmt::format("{:?}", text.substr(0, longest_shown));
}

std::string printable(std::string_view text) {
  const bool controls = std::ranges::any_of(text, [](unsigned char c) { return std::iscntrl(c) != 0; });
  return controls ? fmt::format("{:?}", text) : std::string(text);
}

}  // namespace incerta::io
