#include "host/io/text_file.hpp"

#include <algorithm>

namespace incerta::io {
namespace {

constexpr std::size_t block_bytes = std::size_t{1} << 18;  // A block and its edges stay in the second-level cache.
constexpr std::size_t longest_row = std::size_t{16} << 20;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

}  // namespace

TextFile::TextFile(const std::string& path) : bytes_(path) {
  read_more();
  if (std::string_view(unread_).substr(0, 256).find('\0') != std::string_view::npos) {
    refuse(name(), "is not UTF-8 text, plain, gzip or zstd (save UTF-16 as UTF-8, and unpack other archives first)");
  }
  if (unread_.starts_with(byte_order_mark)) drop(byte_order_mark.size());
  // The head must reach past the comments, and hold some rows.
  const auto rows_in = [](std::string_view lines) {
    Index rows = 0;
    while (!lines.empty() && rows <= 2 * most_headings) rows += is_comment(take_line(lines)) ? 0 : 1;
    return rows;
  };
  while (!at_end_ && (whole_lines() == 0 || (rows_in(head()) <= 2 * most_headings && unread_.size() < longest_row / 2)))
    read_more();
}

void TextFile::read_more() {
  const std::size_t held = unread_.size();
  if (held >= longest_row) {
    refuse(name(), "the row that starts {} is longer than {} MiB (is a quote left open?)", shown(unread_),
           longest_row >> 20);
  }
  unread_.resize(held + std::max(block_bytes, std::min(held, longest_row - held)));
  const std::span<char> room = std::span(unread_).subspan(held);
  const std::size_t got = bytes_.read(room);
  at_end_ = got < room.size();
  unread_.resize(held + got);
  ended_within_line_ = at_end_ && !unread_.empty() && !is_line_break(unread_.back());
  if (ended_within_line_) unread_.push_back('\n');
}

std::size_t TextFile::whole_lines() const {
  if (at_end_) return unread_.size();
  const std::size_t undecided = unread_.ends_with('\r') ? 1 : 0;  // An LF may follow.
  return std::string_view(unread_).substr(0, unread_.size() - undecided).find_last_of("\r\n") + 1;
}

bool TextFile::next_block(std::string& block, const Dialect& dialect) {
  if (!at_end_ && unread_.size() < block_bytes / 2) read_more();
  std::size_t length = 0;
  while (!at_end_ && (length = whole_rows(head(), dialect)) == 0) read_more();
  if (at_end_) length = unread_.size();
  block.swap(unread_);
  unread_.assign(block, length);
  block.resize(length);
  return length > 0;
}

bool TextRows::next() {
  while (!Rows::next()) {
    if (!file_.next_block(block_, dialect())) return false;
    continue_with(block_);
  }
  return true;
}

}  // namespace incerta::io
