#pragma once

// Single fields of text: as numbers, as column names, and in messages.

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace incerta::io {

inline bool is_blank(char c) { return c == ' ' || c == '\t'; }
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_line_break(char c) { return c == '\n' || c == '\r'; }
std::string_view trimmed(std::string_view text);

/// The whole of `text` as a number, if it is one.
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

/// Also reads a fraction such as 1/3, and a decimal comma that cannot be a thousands separator.
std::optional<double> parse_real(std::string_view text);

/// `text` as a number from 0 to 1e290. `what` names it in a refusal, at that line of that file.
double amount_in(std::string_view text, std::string_view what, std::string_view file, std::int64_t line);

/// Whether it is meant as a number, even one that `parse_real` refuses.
bool looks_numeric(std::string_view text);
bool is_spreadsheet_error(std::string_view text);
/// As "%C3%85land" does.
bool starts_url_encoded(std::string_view text);

/// As "1.2e+07" is, which may once have been a long id.
inline bool is_saved_as_float(std::string_view id) {
  return id.find_first_of(".eE") != std::string_view::npos && parse_number<double>(id);
}

/// Refuses JSON or a formula whose brackets, outside double quotes, are over 200 deep.
void require_shallow(std::string_view place, std::string_view text);

std::string lower_case(std::string_view text);
/// Without capitals, blanks and ASCII punctuation, so that "Source ID" matches "source_id".
std::string folded(std::string_view name);

/// As a message may show it: short, in quotes, and without control characters.
std::string shown(std::string_view text);
/// Unchanged, unless it has control characters that a terminal would obey.
std::string printable(std::string_view text);

}  // namespace incerta::io
