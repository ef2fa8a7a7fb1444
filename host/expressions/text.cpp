#include "host/expressions/text.hpp"

#include <algorithm>
#include <numeric>

namespace incerta::inline expressions {
namespace {

std::size_t levenshtein_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0];
    ++row[0];
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t above = row[j];
      row[j] = std::min({above + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)});
      diagonal = above;
    }
  }
  return row.back();
}

}  // namespace

void refuse_text(Index line, const std::string& cause) {
  throw Error(ErrorCode::invalid_data, cause, {}, {.reason = Reason::bad_format, .file_place = {.line = line}});
}

std::string in_quotes(std::string_view name) {
  constexpr std::size_t longest = 100;
  std::string text(name.substr(0, longest));
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return '"' + text + (name.size() > longest ? "...\"" : "\"");
}

std::string lowered(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string_view stripped(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(whitespace)));
  return text.substr(0, text.find_last_not_of(whitespace) + 1);
}

std::string suggestion_for(std::string_view name, const std::vector<std::string>& names) {
  constexpr std::size_t compared = 64;
  const auto distance = [sought = lowered(name.substr(0, compared))](std::string_view other) {
    return levenshtein_distance(sought, lowered(other.substr(0, compared)));
  };
  if (names.empty()) return "";
  const std::string nearest = std::ranges::min(names, {}, distance);
  return 2 * distance(nearest) <= name.size() + 1 ? "; did you mean " + in_quotes(nearest) + "?"
                                                  : "; the nearest is " + in_quotes(nearest);
}

}  // namespace incerta::inline expressions
