#pragma once

// Single fields of text: as names, and in messages.

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/file/refuse.hpp"
#include "incerta/io/text.hpp"

namespace incerta::io {

inline bool is_blank(char c) { return c == ' ' || c == '\t'; }
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_line_break(char c) { return c == '\n' || c == '\r'; }
inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
/// Whether `word` is in the `list`, whose words are one space apart.
bool is_among(std::string_view word, std::string_view list);
/// What stands between whitespace.
std::vector<std::string_view> words_of(std::string_view text);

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
void require_shallow(const Place& place, std::string_view text);

inline constexpr std::string_view no_break_space = "\u00A0";
std::string with_plain_spaces(std::string text);
/// In Unicode's normal form C, and with spaces for no-break spaces.
std::string normal_form(std::string_view text);
/// Whether a spreadsheet would run it, but for any apostrophes in front. A table's writer adds one more, and its reader
/// takes one off.
bool is_formula(std::string_view text);

}  // namespace incerta::io
