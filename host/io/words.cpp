#include "host/io/words.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "host/io/refuse.hpp"

namespace incerta::io {

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::optional<double> parse_real(std::string_view text) {
  text = trimmed(text);
  if (const auto number = parse_number<double>(text)) return number;
  const std::size_t at = text.find_first_of(",/");
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view before = text.substr(0, at);
  const std::string_view after = text.substr(at + 1);
  if (text[at] == '/') {
    const auto above = parse_number<double>(before);
    const auto below = parse_number<double>(after);
    return above && below ? std::optional(*above / *below) : std::nullopt;
  }
  if (after.size() == 3 && before.size() <= 3 && before != "0") return std::nullopt;
  return parse_number<double>(fmt::format("{}.{}", before, after));
}

double amount_in(std::string_view text, std::string_view what, std::string_view file, std::int64_t line) {
  const bool per_cent = text.ends_with('%');
  auto number = parse_real(text.substr(0, text.size() - (per_cent ? 1 : 0)));
  if (number && per_cent) *number /= 100;
  if (number && *number >= 0 && *number <= 1e290) return *number;
  const std::string place = fmt::format("{}, line {}", file, line);
  if (text.empty()) refuse(place, "the {} is missing", what);
  if (!number) {
    refuse(place, "the {}, {}, is not a number that a double holds{}", what, shown(text),
           text.find(',') != std::string_view::npos ? " (write a decimal point, and no commas)" : "");
  }
  refuse(place, "the {}, {}, is {}", what, shown(text),
         !std::isfinite(*number) ? "not finite"
         : *number < 0           ? "negative"
                                 : "above 1e290");
}

bool is_spreadsheet_error(std::string_view text) {
  const auto errors = {"#N/A", "#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!"};
  return std::ranges::any_of(errors, [text](const char* error) { return text.starts_with(error); });
}

bool starts_url_encoded(std::string_view text) {
  return text.starts_with('%') && text.size() > 3 && text.find_first_not_of("0123456789ABCDEF", 1) >= 3 &&
         !is_blank(text[3]);
}

bool looks_numeric(std::string_view text) {
  const bool digits = std::ranges::any_of(text, is_digit);
  return (digits && text.find_first_not_of("0123456789+-.,eE") == std::string_view::npos &&
          text.find_first_of("eE") != 0) ||
         parse_real(text) || is_spreadsheet_error(text);
}

void require_shallow(std::string_view place, std::string_view text) {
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
    } else if ((c == '(' || c == '[' || c == '{') && ++depth > deepest) {
      refuse(place, "its brackets are more than {} deep", deepest);
    }
  }
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower;
}

std::string folded(std::string_view name) {
  std::string letters;
  for (const unsigned char c : name) {
    if (std::isalnum(c) != 0 || c >= 0x80) letters.push_back(static_cast<char>(std::tolower(c)));
  }
  return letters;
}

std::string shown(std::string_view text) { return fmt::format("{:?}", text.substr(0, 40)); }

std::string printable(std::string_view text) {
  const bool controls = std::ranges::any_of(text, [](unsigned char c) { return std::iscntrl(c) != 0; });
  return controls ? fmt::format("{:?}", text) : std::string(text);
}

}  // namespace incerta::io
