#pragma once

// Single words: reading them as the readers do, and showing them safely.

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace incerta::io {

/// The whole of `text` as a number in C's spelling, if it is one.
template <class Number>
inline std::optional<Number> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number number{};
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  return failure == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// A number that stands alone, in any spelling that a table may have. It may be infinite.
std::optional<double> parse_real(std::string_view text);

/// The text without spaces and tabs at its ends.
std::string_view trimmed(std::string_view text);
/// The trimmed parts of each word, between commas.
std::vector<std::string> split_at_commas(const std::vector<std::string>& words);

/// The text case-folded, in Unicode's normal form C.
std::string lower_case(std::string_view text);
/// A name in lower case and without punctuation that only separates words, so that "Source ID" matches "source_id".
/// "Rh+" and "Rh-", or x and x', stay apart.
std::string folded(std::string_view name);

/// A user's text as a message may show it: short, in quotes, and without control characters.
std::string shown(std::string_view text);
/// A user's text unchanged, unless it has control characters that a terminal would obey.
std::string printable(std::string_view text);

/// Lists classes in the form "The classes are 0 = ill, 1 = well", as far as a line allows.
std::string class_order(const std::vector<std::string>& classes);

}  // namespace incerta::io
