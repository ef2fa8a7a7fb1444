#pragma once

// String helpers and error messages, for the parsers of formulas and rules.

#include <string>
#include <string_view>
#include <vector>

#include "incerta/view.hpp"

namespace incerta::inline expressions {

inline constexpr std::string_view whitespace = " \t\r\n";

/// Throws an error at that line of a text, or for line 0 without a place.
[[noreturn]] void refuse_text(Index line, const std::string& cause);

/// A name as a message shows it: in quotes, short, and without control characters.
std::string in_quotes(std::string_view name);
std::string lowered(std::string_view text);
std::string_view stripped(std::string_view text);

/// The end of a message about an unknown name, such as `; did you mean "cough"?`
std::string suggestion_for(std::string_view name, const std::vector<std::string>& names);

}  // namespace incerta::inline expressions
