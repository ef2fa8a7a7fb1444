#include "host/io/text/dates.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <string>
#include <vector>

#include "host/io/file/words.hpp"

namespace incerta::io {
namespace {

std::string_view take_while(std::string_view& text, int (*belongs)(int)) {
  const auto* end = std::ranges::find_if(text, [&](unsigned char c) { return belongs(c) == 0; });
  const std::string_view run(text.begin(), end);
  text.remove_prefix(run.size());
  return run;
}

// Parses a time such as "9:30", "09:30:15.5 pm" or "09:30:15+01:00", as a share of a day.
std::optional<double> time_in(std::string_view text) {
  constexpr int invalid_hour = 99;
  double hours = parse_number<int>(take_while(text, isdigit)).value_or(invalid_hour);
  const std::size_t end = std::min(text.size(), text.find_first_not_of("0123456789:."));
  const auto minutes = parse_number<int>(text.substr(1, 2));
  const auto seconds = end > 4 ? parse_number<double>(text.substr(4, end - 4)) : 0;
  if (hours > 24 || end < 3 || !minutes || *minutes > 59 || !seconds) return {};
  const std::string zone = lower_case(trimmed(text.substr(end)));
  if (zone.starts_with("am") || zone.starts_with("pm")) hours = std::fmod(hours, 12) + (zone[0] == 'p' ? 12 : 0);
  if (zone.size() > 2 && (zone[0] == '+' || zone[0] == '-')) {
    const int offset_minutes = zone.size() > 4 ? parse_number<int>(zone.substr(zone.size() - 2)).value_or(0) : 0;
    const double offset = parse_number<int>(zone.substr(1, 2)).value_or(0) + offset_minutes / 60.0;
    hours += zone[0] == '-' ? offset : -offset;
  }
  if (zone.size() > 6) return {};
  return (hours + *minutes / 60.0 + *seconds / 3600) / 24;
}

// The position from 1 of the name that `word` abbreviates, or 0. Each of `names` follows a space.
int position_among(const std::string& word, std::string_view names) {
  const std::size_t at = word.size() < 3 ? std::string_view::npos : names.find(' ' + word);
  return at == std::string_view::npos ? 0 : static_cast<int>(std::ranges::count(names.substr(0, at + 1), ' '));
}

struct DateParts {
  /// For each part: Y for four digits, n for one or two, M for a month's name, or q, w, m or f(y) before a number.
  std::string shape;
  std::vector<int> values;
  std::string separators;
};

std::optional<DateParts> parts_of_date(std::string_view text) {
  DateParts parts;
  while (!text.empty()) {
    if (const std::string_view digits = take_while(text, isdigit); !digits.empty()) {
      if (digits.size() == 3 || digits.size() > 4) return {};
      parts.shape += digits.size() == 4 ? 'Y' : 'n';
      parts.values.push_back(parse_number<int>(digits).value_or(0));
    } else if (const std::string_view letters = take_while(text, isalpha); !letters.empty()) {
      const std::string word = lower_case(letters);
      if (const int month = position_among(
              word, " january february march april may june july august september october november december")) {
        parts.shape += 'M';
        parts.values.push_back(month);
      } else if (is_among(word, "q w m fy")) {
        parts.shape += word[0];
        parts.values.push_back(0);
      } else if (!is_among(word, "st nd rd th t") &&
                 position_among(word, " monday tuesday wednesday thursday friday saturday sunday") == 0) {
        return {};
      }
    } else {
      if (!contains("-/., \u5E74\u6708\u65E5", text.substr(0, 1))) return {};
      if (text[0] != ' ') parts.separators += text[0];
      text.remove_prefix(1);
    }
  }
  return parts;
}

// What each part means: y, m, d, or the number of a quarter q or a week w. Empty if the parts are no date.
std::string_view roles_of(const DateParts& parts, DateStyle style) {
  constexpr std::string_view table[][4] = {
      {"Ynn", "ymd", "ymd", "ymd"}, {"nnY", "dmy", "mdy", ""},    {"nnn", "dmy", "mdy", "ymd"},
      {"Yn", "ym", "ym", "ym"},     {"nY", "my", "my", "my"},     {"YMn", "ymd", "ymd", "ymd"},
      {"nMY", "dmy", "dmy", "dmy"}, {"MnY", "mdy", "mdy", "mdy"}, {"nMn", "dmy", "dmy", ""},
      {"Mnn", "mdy", "mdy", "mdy"}, {"YM", "ym", "ym", "ym"},     {"MY", "my", "my", "my"},
      {"Mn", "my", "md", ""},       {"nM", "dm", "", "ym"},       {"Yqn", "y q", "", ""},
      {"qnY", " qy", "", ""},       {"Ywn", "y w", "", ""},       {"Ymn", "y m", "", ""},
      {"fY", " y", "", ""}};
  const auto* row = std::ranges::find(table, parts.shape, [](const auto& own) { return own[0]; });
  // Numbers alone need separators: 3/4/05 is a date, and neither 3 4 5 nor 2024.5 is.
  const bool only_numbers = parts.shape.find_first_not_of("Yn") == std::string::npos;
  const bool is_separated =
      parts.separators.size() + 1 >= parts.shape.size() && parts.separators != "." && !contains(parts.separators, ",");
  return row == std::end(table) || (only_numbers && !is_separated) ? "" : (*row)[1 + static_cast<int>(style)];
}

std::optional<double> day_in(std::string_view text, DateStyle style) {
  const std::optional<DateParts> parts = parts_of_date(text);
  const std::string_view roles = parts ? roles_of(*parts, style) : "";
  if (!parts || roles.empty()) return {};
  const auto part = [&](char role, int absent) {
    const std::size_t at = roles.find(role);
    return at == std::string_view::npos ? absent : parts->values[at];
  };
  // Two-digit years run from 1969 to 2068, as in POSIX.
  const int written_year = part('y', 2000);
  const int year = contains(parts->shape, "Y") || written_year > 99 ? written_year : 1969 + (written_year + 31) % 100;
  const int month = part('m', 3 * part('q', 1) - 2);
  const int day = part('d', 1);
  constexpr int earliest_year = 1500;
  constexpr int latest_year = 2500;
  if (year < earliest_year || year > latest_year || month < 1 || month > 12 || day < 1 || day > 31) return {};
  constexpr int days_a_month = 31;
  return days_a_month * (12 * year + month) + day + 7 * part('w', 0);
}

}  // namespace

std::optional<double> date_in(std::string_view text, DateStyle style) {
  constexpr std::size_t shortest_date = 4;
  constexpr std::size_t longest_date = 50;
  if (text.size() < shortest_date || text.size() > longest_date || parse_number<double>(text)) return {};
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) return std::ranges::any_of(text, is_digit) ? day_in(text, style) : std::nullopt;
  const std::size_t start = colon == 0 ? 0 : text.find_last_not_of("0123456789", colon - 1) + 1;
  const auto time = time_in(text.substr(start));
  const auto day = start == 0 ? 0 : day_in(text.substr(0, text.find_last_not_of(", ", start - 1) + 1), style);
  return time && day ? std::optional(*day + *time) : std::nullopt;
}

bool is_date(std::string_view text) {
  return std::ranges::any_of(date_styles, [&](DateStyle style) { return date_in(text, style).has_value(); });
}

bool may_encode_date(double number) {
  const auto is_packed_month = [](double month) {
    return month > 180000 && month < 210000 && std::fmod(month, 100) >= 1 && std::fmod(month, 100) < 13;
  };
  const bool is_unix_seconds = number > 5e8 && number < 4e9;
  const bool is_unix_milliseconds = number > 5e11 && number < 4e12;
  const bool is_serial_day = number > 2e4 && number < 6e4;
  return is_packed_month(number) || is_packed_month(number / 100) || is_serial_day || is_unix_seconds ||
         is_unix_milliseconds;
}

}  // namespace incerta::io
