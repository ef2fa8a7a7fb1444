#pragma once

// Single fields of text: as names, and in messages.

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace incerta::io {

inline bool is_blank(char c) { return c == ' ' || c == '\t'; }
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_line_break(char c) { return c == '\n' || c == '\r'; }
inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
std::string_view trimmed(std::string_view text);
/// Whether `word` is in the `list`, whose words are one space apart.
bool is_among(std::string_view word, std::string_view list);
/// What stands between whitespace.
std::vector<std::string_view> words_of(std::string_view text);

/// The whole of `text` as a number in C's spelling, if it is one.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number number{};
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  return failure == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// A whole number spelled as it would be written back: no sign, and no leading zero.
inline std::optional<std::uint64_t> parse_id(std::string_view text) {
  if (text.starts_with('+') || (text.starts_with('0') && text.size() > 1)) return std::nullopt;
  return parse_number<std::uint64_t>(text);
}

/// As 5.0 and 5e3 are.
inline bool is_written_as_float(std::string_view text) {
  return text.find_first_of(".eE") != std::string_view::npos && parse_number<double>(text);
}

/// Refuses JSON or a formula whose brackets, outside double quotes, are over 200 deep.
void require_shallow(std::string_view place, std::string_view text);

inline constexpr std::string_view no_break_space = "\u00A0";
std::string with_plain_spaces(std::string text);
/// In Unicode's normal form C, and with spaces for no-break spaces.
std::string normal_form(std::string_view text);
/// Case-folded, in Unicode's normal form C.
std::string lower_case(std::string_view text);
/// A name in lower case and without the marks that only part words, so that "Source ID" matches "source_id". "Rh+" and
/// "Rh-", or x and x', stay apart.
std::string folded(std::string_view name);

/// Whether a spreadsheet would run it, but for any apostrophes in front. A table's writer adds one more, and its reader
/// takes one off.
bool is_formula(std::string_view text);

/// As a message may show it: short, in quotes, and without control characters.
std::string shown(std::string_view text);
/// Unchanged, unless it has control characters that a terminal would obey.
std::string printable(std::string_view text);

}  // namespace incerta::io
