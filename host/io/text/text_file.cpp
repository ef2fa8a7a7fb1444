#include "host/io/text/text_file.hpp"

#include <algorithm>

namespace incerta::io {
namespace {

constexpr std::size_t block_bytes = std::size_t{1} << 18;  // A block and its edges stay in the second-level cache.
constexpr std::size_t longest_row = std::size_t{16} << 20;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

}  // namespace

TextFile::TextFile(const std::string& path, const TextFormat& format) : bytes_(path), format_(format) {
  if (format.skip_rows.value_or(0) < 0) refuse_option("skip_rows", "is negative");
  read_more();
  if (unread_.starts_with(byte_order_mark)) drop(byte_order_mark.size());
  // The head must reach past the comments, and hold some rows.
  const auto has_rows = [&] {
    constexpr Index enough = 24;
    std::string_view lines = head();
    Index rows = 0;
    for (Index line = 0; !lines.empty() && rows < enough; ++line)
      rows += is_comment(take_line(lines)) || line < format.skip_rows ? 0 : 1;
    return rows == enough;
  };
  while (!at_end_ && (whole_lines() == 0 || (!has_rows() && unread_.size() < longest_row / 2))) read_more();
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
  const bool is_start = held == 0 && position_ == 0;
  if (is_start && !format_.encoding.empty() && (!format_.is_secondary || find_non_text(head()) != std::string::npos))
    transcoder_.emplace(format_.encoding);
  if (transcoder_) unread_.replace(held, got, (*transcoder_)({room.data(), got}, at_end_));
  ended_within_line_ = at_end_ && !unread_.empty() && !is_line_break(unread_.back());
  if (ended_within_line_) unread_.push_back('\n');
}

std::size_t TextFile::whole_lines() const {
  if (at_end_) return unread_.size();
  const std::size_t undecided = unread_.ends_with('\r') ? 1 : 0;  // An LF may follow.
  return std::string_view(unread_).substr(0, unread_.size() - undecided).find_last_of("\r\n") + 1;
}

// The first start of a line at or after `position`. Only LF counts. A file whose lines end in CR alone is not cut.
Index TextFile::line_start_from(Index position, Index size) {
  --position;
  bytes_.narrow_to(position, size);
  for (char piece[4096]; const std::size_t got = bytes_.read(piece); position += static_cast<Index>(got)) {
    if (const char* found = std::find(piece, piece + got, '\n'); found < piece + got)
      return position + (found - piece) + 1;
  }
  return size;
}

void TextFile::take_share(int share, int shares, const Dialect& dialect) {
  if (shares == 1) return;
  const auto size = static_cast<Index>(this->size().value_or(0));
  if (size == 0 || (dialect.quotes_span_lines() && head().find('"') != std::string_view::npos)) {
    blocks_to_skip_ = share;
    blocks_between_ = shares - 1;
    return;
  }
  const auto start_of = [&, first = std::min(position_, size)](int part) {
    const Index even = first + (size - first) * part / shares;
    return even == first || even == size ? even : line_start_from(even, size);
  };
  const Index end = start_of(share + 1);
  position_ = start_of(share);
  bytes_.narrow_to(position_, end);
  unread_.clear();
  at_end_ = false;
  ended_within_line_ = false;
  is_cut_ = end < size;
}

Index TextFile::lines_before(Index position) const {
  TextFile again(name(), format_);
  Index lines = 0;
  for (std::string block; again.position_ < position && again.next_block(block, {});)
    lines += count_lines({block.data(), block.size() - std::max<Index>(0, again.position_ - position)});
  return lines;
}

bool TextFile::next_block(std::string& block, const Dialect& dialect) {
  for (; blocks_to_skip_ > 0; --blocks_to_skip_) next_of_all_blocks(block, dialect);
  blocks_to_skip_ = blocks_between_;
  return next_of_all_blocks(block, dialect);
}

bool TextFile::next_of_all_blocks(std::string& block, const Dialect& dialect) {
  if (!at_end_ && unread_.size() < block_bytes / 2) read_more();
  std::size_t length = 0;
  while (!at_end_) {
    length = whole_rows(head(), dialect);
    if (length > 0) break;
    read_more();
  }
  if (at_end_) length = unread_.size();
  if (at_end_ && is_cut_ && whole_rows(unread_, dialect) < length)
    refuse(name(),
           "a quoted field spans lines where two ranks' shares meet; compress the file, so that it is read in turns");
  position_ += static_cast<Index>(length);
  block.swap(unread_);
  unread_.assign(block, length);
  block.resize(length);
  return length > 0;
}

TextRows::TextRows(TextFile& file, const TextLayout& layout)
    : Rows({}, layout.dialect, file.name(), layout.start.lines), file_(file) {
  file.drop(layout.start.bytes);
}

bool TextRows::next() {
  while (!Rows::next()) {
    if (!file_.next_block(block_, dialect())) return false;
    continue_with(block_);
  }
  return true;
}

}  // namespace incerta::io
