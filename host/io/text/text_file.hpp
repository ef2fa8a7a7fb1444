#pragma once

#include <string>
#include <string_view>

#include "host/io/file/byte_stream.hpp"
#include "host/io/file/unicode.hpp"
#include "host/io/text/layout.hpp"

namespace incerta::io {

/// UTF-8 text in blocks of whole rows, which threads can parse apart. Lines end in LF, CRLF or CR.
class TextFile {
 public:
  TextFile(const std::string& path, const TextFormat& format);

  /// The first lines, without reading past them. The view lasts until `next_block`.
  [[nodiscard]] std::string_view head() const { return std::string_view(unread_).substr(0, whole_lines()); }
  /// Leaves out the first bytes of the head.
  void drop(std::size_t bytes) {
    unread_.erase(0, bytes);
    position_ += static_cast<Index>(bytes);
  }

  /// From here on, gives only one of several shares of the rows. A plain file is cut into runs of lines. Any other has
  /// to be read through, and its blocks are taken in turn.
  void take_share(int share, int shares, const Dialect& dialect);
  /// The bytes of text before the next row.
  [[nodiscard]] Index position() const { return position_; }
  /// Counts the lines before a `position`, by reading the file again.
  [[nodiscard]] Index lines_before(Index position) const;

  /// Replaces `block` with the next rows, the last of which ends in a line break. False at the end.
  bool next_block(std::string& block, const Dialect& dialect);

  /// Once all is read: whether the file's last line had no line break, as when a download is cut off.
  [[nodiscard]] bool ended_within_line() const { return ended_within_line_; }
  [[nodiscard]] double progress() const { return bytes_.progress(); }
  /// The text's size in bytes, known only for a regular file that is read as it is stored.
  [[nodiscard]] std::optional<double> size() const { return transcoder_ ? std::nullopt : bytes_.size(); }
  [[nodiscard]] const std::string& name() const { return bytes_.name(); }

 private:
  void read_more();
  bool next_of_all_blocks(std::string& block, const Dialect& dialect);
  Index line_start_from(Index position, Index size);
  [[nodiscard]] std::size_t whole_lines() const;

  ByteStream bytes_;
  TextFormat format_;
  std::optional<Transcoder> transcoder_;
  std::string unread_;
  Index position_ = 0;
  /// The blocks to skip now, and after each that is taken.
  int blocks_to_skip_ = 0;
  int blocks_between_ = 0;
  bool is_cut_ = false;
  bool at_end_ = false;
  bool ended_within_line_ = false;
};

/// A file's rows of data, one after another.
class TextRows : public Rows {
 public:
  TextRows(TextFile& file, const TextLayout& layout);
  bool next();

 private:
  TextFile& file_;
  std::string block_;
};

}  // namespace incerta::io
