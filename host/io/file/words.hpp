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
/// Splits the text at spaces and tabs.
std::vector<std::string_view> words_of(std::string_view text);

/// The largest weight or count that a file may give, so that sums of them stay finite.
inline constexpr double largest_amount = 1e290;

/// A whole number spelled as it would be written back: no sign, and no leading zero.
inline std::optional<std::uint64_t> parse_id(std::string_view text) {
  if (text.starts_with('+') || (text.starts_with('0') && text.size() > 1)) return std::nullopt;
  return parse_number<std::uint64_t>(text);
}

/// Whether the text is a number with a point or an exponent, such as 5.0 or 5e3.
inline bool is_written_as_float(std::string_view text) {
  return text.find_first_of(".eE") != std::string_view::npos && parse_number<double>(text);
}

/// Refuses JSON or a formula whose brackets, outside double quotes, are over 200 deep.
void require_shallow(const Place& place, std::string_view text);

inline constexpr std::string_view no_break_space = "\u00A0";
std::string with_plain_spaces(std::string text);
/// The text in Unicode's normal form C, and with spaces for no-break spaces.
std::string normal_form(std::string_view text);
/// Whether a spreadsheet would run the text, but for any apostrophes in front. A table's writer adds one more
/// apostrophe, and its reader takes one off.
bool is_spreadsheet_formula(std::string_view text);

}  // namespace incerta::io
