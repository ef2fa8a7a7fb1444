#include "host/io/text/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/io/file/words.hpp"

namespace incerta::io {
namespace {

bool remove_either_end(std::string_view& text, std::string_view mark) {
  const bool before = text.starts_with(mark);
  if (!before && !text.ends_with(mark)) return false;
  text = trimmed(before ? text.substr(mark.size()) : text.substr(0, text.size() - mark.size()));
  return true;
}

// Parses "1/3" or "1 1/2". A pair such as a blood pressure of 120/80 is above 1 and not in lowest terms.
std::optional<double> fraction_in(std::string_view text, std::size_t slash) {
  const std::size_t start = text.rfind(' ', slash) + 1;
  const auto whole = start == 0 ? 0 : parse_id(text.substr(0, start - 1));
  const auto numerator = parse_id(text.substr(start, slash - start));
  const auto denominator = parse_id(text.substr(slash + 1));
  if (!whole || !numerator || !denominator || *denominator == 0 ||
      (*numerator > *denominator && std::gcd(*numerator, *denominator) > 1))
    return {};
  return static_cast<double>(*whole) + static_cast<double>(*numerator) / static_cast<double>(*denominator);
}

// Parses a decimal whose digits may be in groups of three.
std::optional<double> decimal_in(std::string_view text, char mark) {
  const std::string_view group_marks[] = {mark == '.' ? "," : ".", " ", "'", "\u2019", "\u00A0", "\u202F"};
  const auto digits_at_front = [&] { return std::min(text.size(), text.find_first_not_of("0123456789")); };
  std::string plain(text.substr(0, digits_at_front()));
  text.remove_prefix(plain.size());
  const bool may_group = !plain.empty() && plain.size() <= 3 && plain.front() != '0';
  for (const std::string_view group_mark : group_marks) {
    if (!text.starts_with(group_mark)) continue;
    while (text.starts_with(group_mark)) {
      text.remove_prefix(group_mark.size());
      if (!may_group || digits_at_front() != 3) return {};
      plain += text.substr(0, 3);
      text.remove_prefix(3);
    }
    break;
  }
  if (mark == ',' && (text == "," || text.starts_with('.') || plain.empty())) return {};
  if (text.starts_with(mark)) return parse_number<double>(plain.append(".").append(text.substr(1)));
  return plain.empty() ? std::nullopt : parse_number<double>(plain.append(text));
}

std::optional<double> number_with(std::string_view text, char mark) {
  if (const auto plain = parse_number<double>(text); plain && (mark == '.' || !contains(text, ".")))
    return std::isfinite(*plain) ? plain : std::nullopt;
  constexpr std::size_t longest_number = 60;
  if (text.size() > longest_number || std::ranges::none_of(text, is_digit)) return {};
  bool negative = text.starts_with('(') && text.ends_with(')');  // Accounts write a negative amount in brackets.
  if (negative) text = text.substr(1, text.size() - 2);
  const auto remove_sign = [&] {
    for (const std::string_view sign : {"-", "\u2212", "+"}) {
      if (negative || !text.starts_with(sign)) continue;
      remove_either_end(text, sign);
      negative = sign != "+";
    }
  };
  remove_sign();
  for (const char* currency : {"$", "\u20AC", "\u00A3", "\u00A5", "\u20B9"}) remove_either_end(text, currency);
  remove_sign();
  // Ledgers write 2.11-. But "5.-" is a round price, and "65-" may be a range.
  if (!negative && text.size() > 3 && text.ends_with('-') && is_digit(text.end()[-2]) &&
      text.find_first_of(".,") != std::string_view::npos) {
    remove_either_end(text, "-");
    negative = true;
  }
  const bool is_per_cent = text.ends_with('%');
  if (is_per_cent) remove_either_end(text, "%");
  const double unit = is_per_cent ? 100 : 1;
  const std::size_t slash = text.find('/');
  const auto number = slash == std::string_view::npos ? decimal_in(text, mark) : fraction_in(text, slash);
  if (!number || !std::isfinite(*number)) return {};
  return (negative ? -*number : *number) / unit;
}

}  // namespace

std::optional<double> number_in(std::string_view text, Decimal mark) {
  if (mark == Decimal::presumed_point && contains(text, ",")) return {};
  if (mark != Decimal::unknown) return number_with(text, mark == Decimal::comma ? ',' : '.');
  const auto with_point = number_with(text, '.');
  const auto with_comma = number_with(text, ',');
  if (with_point && with_comma && with_point != with_comma) return {};
  return with_point ? with_point : with_comma;
}

bool is_number(std::string_view text) { return number_with(text, '.') || number_with(text, ','); }

std::optional<double> parse_real(std::string_view text) {
  const auto plain = parse_number<double>(trimmed(text));
  return plain ? plain : number_in(trimmed(text), Decimal::unknown);
}

std::string doubt_about_mark(std::string_view text, Decimal mark) {
  if (!number_in(text, Decimal::unknown))
    return format_message("{} may be a decimal or grouped thousands; pass [[decimal=.]] or [[decimal=,]]", shown(text));
  return format_message("{} has another decimal mark than the numbers around it; mend it, or pass [[decimal={}]]",
                        shown(text), mark == Decimal::comma ? '.' : ',');
}

void DecimalVotes::add(std::string_view text) {
  if (text.find_first_of(".,") == std::string_view::npos) return;
  const bool with_point = number_with(text, '.').has_value();
  const bool with_comma = number_with(text, ',').has_value();
  if (with_point && !with_comma) ++point;
  if (with_comma && !with_point) ++comma;
}

// Semicolons are the separator where the comma is the decimal mark. Between commas, a quoted 1,2 may as well be a list.
Decimal DecimalVotes::verdict(char separator) const {
  if (comma > 0) return point > 0 || separator == ',' ? Decimal::unknown : Decimal::comma;
  if (point > 0) return Decimal::point;
  return separator == ';' ? Decimal::unknown : Decimal::presumed_point;
}

bool starts_with_spreadsheet_error(std::string_view text) {
  const auto errors = {"#N/A", "#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!"};
  return text.starts_with('#') && std::ranges::any_of(errors, [&](const char* own) { return text.starts_with(own); });
}

bool is_missing_word(std::string_view text) {
  constexpr std::string_view spellings[] = {"", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", "\\N", "?"};
  return std::ranges::count(spellings, text) > 0 || starts_with_spreadsheet_error(text);
}

bool is_missing(std::string_view text) {
  return is_missing_word(text) ||
         (text.size() <= 4 && !is_digit(text[0]) && is_among(lower_case(text), "na n/a nan null - -- . .."));
}

bool is_gap(std::string_view text, bool keeps_na, bool among_numbers) {
  if (keeps_na) return text.empty();
  return among_numbers ? is_missing(text) : is_missing_word(text);
}

}  // namespace incerta::io
