#include "host/io/text_rows.hpp"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <utility>

namespace incerta::io {
namespace {

constexpr std::size_t longest_line = std::size_t{1} << 20;
constexpr int most_headings = 8;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

bool is_blank(char c) { return c == ' ' || c == '\t'; }

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view unquoted(std::string_view field) {
  return field.size() >= 2 && field.front() == '"' && field.back() == '"' ? trimmed(field.substr(1, field.size() - 2))
                                                                          : field;
}

// In a row of numbers it is whatever follows the first, so that a decimal comma further on is never taken for it.
// The names in a header may hold blanks.
char separator_of(std::string_view line, bool below_tabbed_header) {
  if (line.find_first_of("0123456789") != 0) {
    const std::size_t at = line.find_first_of(line.find('\t') != std::string_view::npos ? "\t" : ",;|");
    return at != std::string_view::npos ? line[at] : ' ';
  }
  if (below_tabbed_header && line.find('\t') != std::string_view::npos) return '\t';
  line = trimmed(line.substr(std::min(line.find_first_of(" \t,;|"), line.size())));
  return !line.empty() && std::string_view(",;|").find(line.front()) != std::string_view::npos ? line.front() : ' ';
}

// Just past the quote that closes the field at the start of `line`, or npos. Two quotes together stand for one.
std::size_t end_of_quotes(std::string_view line) {
  std::size_t at = 0;
  do {
    at = line.find('"', at + 1);
    if (at == std::string_view::npos) return at;
  } while (line.substr(++at).starts_with('"'));
  return at;
}

bool is_spreadsheet_error(std::string_view text) {
  const auto errors = {"#N/A", "#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!"};
  return std::ranges::any_of(errors, [text](const char* error) { return text.starts_with(error); });
}

bool looks_numeric(std::string_view field) {
  return field.find_first_of("0123456789+-.") == 0 || parse_number<double>(field) || is_spreadsheet_error(field);
}

}  // namespace

TextRows::TextRows(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      file_(path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rb"), gzclose),
      buffer_(longest_line) {
  if (!file_) refuse_with_errno(name_);
  std::error_code no_size;
  const auto bytes = std::filesystem::file_size(path, no_size);
  if (!no_size) file_bytes_ = static_cast<double>(bytes);

  refill();
  if (unread_.substr(0, 256).find('\0') != std::string_view::npos) {
    refuse(name_, "is not UTF-8 text, plain or gzipped (save UTF-16 as UTF-8, and unpack other archives first)");
  }
  if (unread_.starts_with(byte_order_mark)) unread_.remove_prefix(byte_order_mark.size());
}

double TextRows::progress() const {
  return file_bytes_ > 0 ? static_cast<double>(gzoffset(file_.get())) / file_bytes_ : 0;
}

bool TextRows::refill() {
  const std::size_t kept = unread_.size();
  if (kept == buffer_.size()) refuse(name_, "line {} is longer than {} bytes", line_number_ + 1, longest_line);
  if (kept > 0) std::memmove(buffer_.data(), unread_.data(), kept);
  const int got = gzread(file_.get(), buffer_.data() + kept, static_cast<unsigned>(buffer_.size() - kept));
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) refuse_with_errno(name_);
  if (status == Z_BUF_ERROR) refuse(name_, "the gzip stream ends early (was the download cut off?)");
  if (status != Z_OK) refuse(name_, "the gzip stream is damaged");
  unread_ = {buffer_.data(), kept + static_cast<std::size_t>(got)};
  return got > 0;
}

std::optional<std::string_view> TextRows::next_line() {
  if (unread_.empty()) refill();
  if (after_carriage_return_ && unread_.starts_with('\n')) unread_.remove_prefix(1);
  const auto line_length = [&] {
    return static_cast<std::size_t>(std::ranges::find_if(unread_, [](char c) { return c == '\n' || c == '\r'; }) -
                                    unread_.begin());
  };
  std::size_t length = line_length();
  while (length == unread_.size() && refill()) length = line_length();
  if (unread_.empty()) return std::nullopt;

  const std::string_view line = unread_.substr(0, length);
  after_carriage_return_ = length < unread_.size() && unread_[length] == '\r';
  unread_.remove_prefix(std::min(length + 1, unread_.size()));
  ++line_number_;
  return line;
}

void TextRows::split(std::string_view line) {
  fields_.clear();
  for (bool cell_is_open = true; !line.empty();) {
    // Runs of blanks are one gap, but two tabs in a gap leave an empty cell between them.
    if (is_blank(line.front()) && (separator_ != '\t' || line.front() == ' ')) {
      if (line.front() == '\t' && separator_ == ' ' && std::exchange(cell_is_open, true)) fields_.emplace_back();
      line.remove_prefix(1);
      continue;
    }
    const auto parts = [this](char c) { return separator_ == ' ' ? is_blank(c) : c == separator_; };
    const std::size_t quote_end = line.front() == '"' ? end_of_quotes(line) : 0;
    if (quote_end == std::string_view::npos) refuse_line("a quoted field does not end on its line");
    const auto length =
        static_cast<std::size_t>(std::find_if(line.begin() + quote_end, line.end(), parts) - line.begin());
    if (separator_ == ' ' && line.front() == '#' && !is_spreadsheet_error(line)) break;
    fields_.push_back(unquoted(trimmed(line.substr(0, length))));
    line.remove_prefix(std::min(length + (separator_ == ' ' ? 0 : 1), line.size()));
    cell_is_open = false;
  }
  while (!fields_.empty() && fields_.back().empty()) fields_.pop_back();
}

bool TextRows::skip_as_heading() {
  if (looks_numeric(fields_[0]) || (fields_.size() > 1 && looks_numeric(fields_[1]))) return false;
  if (++headings_ > most_headings) return false;
  if (on_heading) on_heading();
  return true;
}

bool TextRows::next() {
  while (const auto whole_line = next_line()) {
    const std::string_view line = trimmed(*whole_line);
    if ((line.starts_with('#') && !is_spreadsheet_error(line)) || line.starts_with('%')) {
      if (on_comment) on_comment(line);
      continue;
    }
    if (line.empty()) continue;
    if (!in_data_) separator_ = separator_of(line, separator_ == '\t');
    split(*whole_line);
    if (fields_.empty() || (!in_data_ && skip_as_heading())) continue;
    in_data_ = true;
    return true;
  }
  return false;
}

double TextRows::amount(std::size_t field, std::string_view what) const {
  if (field >= fields_.size() || fields_[field].empty()) refuse_line("the {} is missing", what);
  const auto number = parse_number<double>(fields_[field]);
  if (!number) {
    const bool comma = fields_[field].find(',') != std::string_view::npos;
    refuse_line("the {} {} is not a number that a double holds{}", what, quoted(field),
                comma ? " (write a decimal point, and no commas)" : "");
  }
  if (!std::isfinite(*number)) refuse_line("the {} {} is not finite", what, quoted(field));
  if (*number > 1e290) refuse_line("the {} {} is above 1e290", what, quoted(field));
  if (*number < 0) refuse_line("the {} {} is negative", what, quoted(field));
  return *number;
}

std::string TextRows::quoted(std::size_t field) const { return fmt::format("{:?}", fields_[field].substr(0, 40)); }

}  // namespace incerta::io
