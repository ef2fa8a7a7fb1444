#include "host/io/rows.hpp"

#include <algorithm>
#include <utility>

#include "host/io/cell_values.hpp"

namespace incerta::io {
namespace {

constexpr std::size_t npos = std::string_view::npos;
constexpr std::string_view separators = " \t,;|";

template <class Stops>
std::size_t length_until(std::string_view text, const Stops& stops) {
  return static_cast<std::size_t>(std::find_if(text.begin(), text.end(), stops) - text.begin());
}

// Just past the quote that closes the field at the start of `text`, or npos. Two quotes together stand for one.
std::size_t end_of_quotes(std::string_view text) {
  std::size_t at = 0;
  do {
    at = text.find('"', at + 1);
    if (at == npos) return at;
  } while (text.substr(++at).starts_with('"'));
  return at;
}

bool has_only_decimal_commas(std::string_view line) {
  for (std::size_t at = line.find(','); at != npos; at = line.find(',', at + 1)) {
    if (at == 0 || at + 1 == line.size() || !is_digit(line[at - 1]) || !is_digit(line[at + 1])) return false;
  }
  return true;
}

// The first field such as 1.200, or else nothing.
std::string_view grouped_digits_in(std::string_view text) {
  constexpr std::string_view ends = " \t;|\"\r\n";
  for (std::size_t at = 0; (at = text.find('.', at)) != npos;) {
    const std::size_t first = text.find_last_of(ends, at) + 1;
    const std::size_t end = std::min(text.size(), text.find_first_of(ends, at));
    if (at - first <= 3 && end - at == 4 && parse_id(text.substr(first, at - first)) > 0U &&
        std::ranges::all_of(text.substr(at + 1, 3), is_digit))
      return text.substr(first, end - first);
    at = end;
  }
  return {};
}

}  // namespace

char separator_of_line(std::string_view line) {
  // Columns of numbers are often lined up with tabs and blanks together, but words may hold blanks.
  const bool only_numbers = line.find_first_not_of("0123456789+-.eE \t") == npos;
  if (only_numbers) return ' ';
  if (line.find('\t') != npos) return '\t';
  if (line.find(';') != npos && has_only_decimal_commas(line)) return ';';
  line = trimmed(line);
  if (const std::size_t comma = line.find(',');
      comma <= 20 && line.find(';') == npos && is_date(line.substr(0, comma)) && is_digit(line[0]) &&
      is_digit(line[comma - 1]) && line.substr(0, comma).find_first_of("JFMASOND") != npos)
    return ',';  // As in 1 Jan 2020.
  const std::size_t first_end =
      std::min(line.size(), line.starts_with('"') ? end_of_quotes(line) : line.find_first_not_of("0123456789"));
  // After a number or a quoted field it is whatever follows, so that a comma further on is never taken for it.
  if (const std::string_view rest = line.substr(first_end); first_end > 0 && rest.find_first_of(separators) == 0) {
    return trimmed(rest).find_first_of(",;|") == 0 ? trimmed(rest).front() : ' ';
  }
  const std::size_t at = line.find_first_of(",;|");
  return at != npos ? line[at] : ' ';
}

char separator_of(std::string_view head) {
  int votes[separators.size()] = {};
  std::size_t best = 0;
  int tabbed = 0;
  int lines = 0;
  while (!head.empty() && lines < 200) {
    const std::string_view line = take_line(head);
    if (line.find_first_not_of(separators) == npos || (is_comment(line) && !starts_url_encoded(line))) continue;
    if (line.find_first_of(separators) == npos) continue;
    ++lines;
    tabbed += line.find('\t') != npos ? 1 : 0;
    const std::size_t vote = separators.find(separator_of_line(line));
    if (++votes[vote] >= votes[best]) best = vote;
    // The further lines of a quoted field have no say.
    for (std::string_view row = line;
         !head.empty() && row.size() < 4096 && whole_rows(row, {separators[vote]}) < row.size();) {
      const std::string_view more = take_line(head);
      row = {row.data(), more.data() + more.size()};
    }
  }
  const bool tabbed_words = votes[separators.find('\t')] > 0 && tabbed + most_headings >= lines && 2 * tabbed > lines;
  return separators[best] == ' ' && tabbed_words ? '\t' : separators[best];
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, length_until(text, is_line_break));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
  return line;
}

bool is_comment(std::string_view line, const Dialect& dialect) {
  line = trimmed(line);
  if ((!line.starts_with('#') && !line.starts_with('%')) || is_spreadsheet_error(line)) return false;
  const bool parted = line.find(dialect.separator) != npos || (dialect.separator == ' ' && line.find('\t') != npos);
  return !(dialect.marks_are_text && parted && !is_blank(line[1]));
}

std::size_t whole_rows(std::string_view lines, const Dialect& dialect) {
  if (!dialect.quotes_span_lines()) return lines.size();
  std::size_t row = 0;
  for (std::size_t done = 0, quote = 0; (quote = lines.find('"', done)) != npos;) {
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

bool Rows::take_quoted(std::string_view& text) {
  const bool spans = dialect_.quotes_span_lines();
  const auto line_left = static_cast<std::size_t>(line_.data() + line_.size() - text.data());
  const std::size_t end = end_of_quotes(spans ? text : text.substr(0, line_left));
  std::string_view rest = text.substr(std::min(end, text.size()));
  while (dialect_.separator != ' ' && rest.starts_with(' ')) rest.remove_prefix(1);
  const bool parted = rest.empty() || is_line_break(rest[0]) ||
                      (dialect_.separator == ' ' ? is_blank(rest[0]) : rest[0] == dialect_.separator);
  if (end == npos || !parted) {
    if (spans && end == npos) refuse_line("a quoted field does not end");
    if (spans) refuse_line("a quoted field is followed by {} (is a quote left open?)", shown(take_line(rest)));
    return false;
  }
  std::string_view inside = text.substr(1, end - 2);
  for (std::string_view lines = text.substr(0, end); take_line(lines), !lines.empty();) ++lines_read_;
  if (inside.find('"') != npos) {
    std::string& plain = unescaped_.emplace_front();
    for (std::size_t at = 0; at < inside.size(); at += inside[at] == '"' ? 2 : 1) plain.push_back(inside[at]);
    inside = plain;
  }
  fields_.push_back(inside);
  text = rest;
  return true;
}

// Takes a row off `text`, up to its line break.
void Rows::split(std::string_view& text) {
  const char separator = dialect_.separator;
  const auto ends_field = [separator](char c) {
    return c == separator || is_line_break(c) || (separator == ' ' && c == '\t');
  };
  fields_.clear();
  for (bool cell_is_open = true; !text.empty() && !is_line_break(text.front());) {
    // Runs of blanks are one gap, but two tabs in a gap leave an empty cell between them.
    if (is_blank(text.front()) && (separator != '\t' || text.front() == ' ')) {
      if (text.front() == '\t' && separator == ' ' && std::exchange(cell_is_open, true)) fields_.emplace_back();
      text.remove_prefix(1);
      continue;
    }
    const bool is_id = dialect_.marks_are_text && fields_.size() < 2 && text.size() > 1 && !ends_field(text[1]);
    if (separator == ' ' && text.front() == '#' && !is_id && !is_spreadsheet_error(text)) break;
    if (text.front() != '"' || !take_quoted(text)) {
      const std::size_t length = length_until(text, ends_field);
      fields_.push_back(trimmed(text.substr(0, length)));
      text.remove_prefix(length);
    }
    if (separator != ' ' && text.starts_with(separator)) text.remove_prefix(1);
    cell_is_open = false;
  }
  while (!fields_.empty() && fields_.back().empty()) fields_.pop_back();
}

bool Rows::next() {
  while (!unread_.empty()) {
    line_number_ = ++lines_read_;
    line_ = unread_.substr(0, length_until(unread_, is_line_break));
    const bool comment = is_comment(line_, dialect_);
    if (!comment) split(unread_);
    if (comment && comment_like_a_row_ == 0 && fields_.size() > 1 && dialect_.separator != ' ' &&
        std::ranges::count(line_, dialect_.separator) + 1 >= std::ssize(fields_))
      comment_like_a_row_ = line_number_;
    take_line(unread_);
    if (!comment &&
        (!fields_.empty() || (dialect_.keeps_blank_rows && line_.find_first_not_of(' ') != std::string_view::npos)))
      return true;
  }
  return false;
}

double Rows::amount(std::size_t index, std::string_view what) const {
  if (!lacks_grouped_digits_ && field(index).find(',') != npos) {
    if (const std::string_view grouped = grouped_digits_in(text_); !grouped.empty()) {
      refuse_line("{} has a decimal comma, so {} elsewhere may be grouped thousands; save the file without grouping",
                  shown(field(index)), shown(grouped));
    }
    lacks_grouped_digits_ = true;
  }
  return amount_in(field(index), what, name_, line_number_);
}

void Rows::continue_with(std::string_view text) {
  text_ = unread_ = text;
  lacks_grouped_digits_ = false;
  unescaped_.clear();
}

}  // namespace incerta::io
