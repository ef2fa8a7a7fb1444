#include "host/io/text/rows.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "host/io/file/unicode.hpp"

namespace incerta::io {
namespace {

constexpr std::size_t npos = std::string_view::npos;

// The length up to the first separator or line break. No tab or line break is above CR, so one comparison finds
// them all, in eight bytes at once.
std::size_t length_until(std::string_view text, char separator = '\n') {
  constexpr std::uint64_t ones = 0x0101010101010101;
  const auto bytes_below = [](std::uint64_t word, unsigned limit) {
    return (word - ones * limit) & ~word & ones * 128;
  };
  std::size_t at = 0;
  for (std::uint64_t word = 0, found = 0; found == 0 && at + sizeof word <= text.size();) {
    std::memcpy(&word, &text[at], sizeof word);
    found = bytes_below(word, '\r' + 1) | bytes_below(word ^ ones * static_cast<unsigned char>(separator), 1);
    at += static_cast<std::size_t>(std::countr_zero(found)) / 8;
  }
  while (at < text.size() && !separates(text[at], separator) && !is_line_break(text[at])) ++at;
  return at;
}

// The position past the quote that closes the field at the start of `text`, or npos. Two quotes together stand for one.
std::size_t end_of_quotes(std::string_view text) {
  std::size_t at = 0;
  do {
    at = text.find('"', at + 1);
    if (at == npos) return at;
    ++at;
  } while (text.substr(at).starts_with('"'));
  return at;
}

}  // namespace

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, length_until(text));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
  return line;
}

Index count_lines(std::string_view text) {
  Index lines = 0;
  for (; !text.empty(); ++lines) take_line(text);
  return lines;
}

bool is_comment(std::string_view line, const Dialect& dialect) {
  line = trimmed(line);
  const bool is_marked = (line.starts_with('#') || line.starts_with('%')) && !starts_with_spreadsheet_error(line);
  if (!is_marked || dialect.comments != Comments::unless_like_rows)
    return is_marked && dialect.comments == Comments::all;
  const bool has_fields = std::ranges::any_of(line, [&](char c) { return separates(c, dialect.separator); });
  return line.size() == 1 || is_blank(line[1]) || (!has_fields && dialect.separator != '\0');
}

void require_text(std::string_view text, std::string_view name, Index lines_before, Comments comments) {
  if (find_non_text(text) == npos) return;
  for (Index number = lines_before + 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    if (find_non_text(line) == npos || is_comment(line, {',', comments})) continue;
    refuse(place_of_line(name, number),
           "is not UTF-8 text, plain, gzip or zstd; name its encoding, as in [[encoding=windows-1252]] or "
           "[[encoding=utf-16]], or save it as UTF-8 CSV");
  }
}

std::size_t whole_rows(std::string_view lines, const Dialect& dialect) {
  if (!dialect.quotes_span_lines()) return lines.size();
  std::size_t row = 0;
  std::size_t done = 0;
  for (std::size_t quote = lines.find('"'); quote != npos; quote = lines.find('"', done)) {
    const std::size_t line_break = lines.substr(done, quote - done).find_last_of("\r\n");
    if (line_break != npos) row = done + line_break + 1;
    const std::string_view before = trimmed(lines.substr(row, quote - row));
    std::size_t length = 1;
    if (before.empty() || before.back() == dialect.separator) {
      if (before.empty() || !is_comment(before, dialect)) length = end_of_quotes(lines.substr(quote));
      if (length == npos) return row;
    }
    done = quote + length;
  }
  return lines.size();
}

std::optional<std::string_view> Rows::take_quoted(std::string_view& text) {
  const bool spans = dialect_.quotes_span_lines();
  const auto line_left = static_cast<std::size_t>(line_.data() + line_.size() - text.data());
  const std::size_t end = end_of_quotes(spans ? text : text.substr(0, line_left));
  std::string_view rest = text.substr(std::min(end, text.size()));
  while (!rest.empty() && is_blank(rest[0]) && !separates(rest[0], dialect_.separator)) rest.remove_prefix(1);
  if (end == npos || !(rest.empty() || is_line_break(rest[0]) || separates(rest[0], dialect_.separator))) {
    if (!spans || dialect_.is_tentative) return std::nullopt;
    if (end == npos) refuse_line("a quoted field does not end");
    refuse_line("a quoted field is followed by {} (is a quote left open?)", shown(take_line(rest)));
  }
  const std::string_view inside = text.substr(1, end - 2);
  lines_read_ += count_lines(text.substr(0, end)) - 1;
  text = rest;
  if (!contains(inside, "\"")) return inside;
  std::string& plain = unescaped_.emplace_front();
  for (std::size_t at = 0; at < inside.size(); at += inside[at] == '"' ? 2 : 1) plain.push_back(inside[at]);
  return plain;
}

std::string_view Rows::take_field(std::string_view& text) {
  if (const auto quoted = text.starts_with('"') ? take_quoted(text) : std::nullopt) return *quoted;
  const char separator = dialect_.has_braces && text.starts_with('{') ? '\n' : dialect_.separator;
  const std::size_t length = length_until(text, separator);
  const std::string_view field = trimmed(text.substr(0, length));
  text.remove_prefix(length);
  return field;
}

// Takes a row off `text`, up to its line break.
void Rows::split(std::string_view& text) {
  const char separator = dialect_.separator;
  constexpr std::size_t lookahead = 40;
  const auto starts_comment = [&] {
    return text[0] == '#' &&
           is_comment(text.substr(0, length_until(text.substr(0, lookahead))), {'\0', dialect_.comments});
  };
  fields_.clear();
  while (true) {
    while (!text.empty() && is_blank(text[0]) && (separator != '\t' || text[0] == ' ')) text.remove_prefix(1);
    if (separator == ' ' && (text.empty() || is_line_break(text[0]) || starts_comment())) break;
    const std::string_view field = take_field(text);
    fields_.push_back(field.starts_with('\'') && is_spreadsheet_formula(field) ? field.substr(1) : field);
    if (text.empty() || is_line_break(text[0])) break;
    text.remove_prefix(1);
  }
  width_ = fields_.size();
  while (!fields_.empty() && fields_.back().empty()) fields_.pop_back();
}

bool Rows::next() {
  while (!unread_.empty()) {
    ++lines_read_;
    line_number_ = lines_read_;
    line_ = unread_.substr(0, length_until(unread_));
    const bool comment = is_comment(line_, dialect_);
    if (comment && on_comment) on_comment();
    if (!comment) split(unread_);
    take_line(unread_);
    if (!comment && (!fields_.empty() || (dialect_.keeps_blank_rows && (width_ > 1 || line_ == R"("")")))) return true;
  }
  return false;
}

double Rows::number(std::string_view text, std::string_view what) const {
  if (const auto number = number_in(text, dialect_.decimal)) return *number;
  if (text.empty()) refuse_line("the {} is missing", what);
  if (is_number(text)) refuse_line("the {} {}", what, doubt_about_mark(text, dialect_.decimal));
  refuse_line("the {}, {}, is not {}", what, shown(text), parse_real(text) ? "finite" : "a number that a double holds");
}

double Rows::amount(std::string_view text, std::string_view what) const {
  const double value = number(text, what);
  if (value < 0 || value > largest_amount)
    refuse_line("the {}, {}, is {}", what, shown(text), value < 0 ? "negative" : "above 1e290");
  return value;
}

void Rows::continue_with(std::string_view text) {
  if (!dialect_.is_tentative) require_text(text, name_, lines_read_, dialect_.comments);
  unread_ = text;
  unescaped_.clear();
}

}  // namespace incerta::io
