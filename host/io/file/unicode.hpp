#pragma once

// Thin wrappers of utf8proc and iconv.

#include <iconv.h>

#include <string>
#include <string_view>

namespace incerta::io {

/// Whether every byte is ASCII other than NUL.
bool is_ascii(std::string_view text);
/// Where the first NUL is, or the first byte that is not UTF-8; or npos.
std::size_t find_non_text(std::string_view text);

/// The text as mapped by utf8proc's `options`. Bytes that are not UTF-8 come back unchanged.
std::string normalized(std::string_view text, int options);

/// Converts a named encoding to UTF-8, a piece at a time. What does not fit the encoding becomes a NUL, which
/// `find_non_text` then finds.
class Transcoder {
 public:
  explicit Transcoder(const std::string& encoding);
  Transcoder(const Transcoder&) = delete;
  Transcoder& operator=(const Transcoder&) = delete;
  ~Transcoder() { iconv_close(state_); }

  std::string operator()(std::string_view piece, bool is_last = true);

 private:
  iconv_t state_;
  /// The start of a character that the next piece ends.
  std::string held_;
};

}  // namespace incerta::io
