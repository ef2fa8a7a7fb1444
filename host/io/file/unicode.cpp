#include "host/io/file/unicode.hpp"

#include <utf8proc.h>

#include <cstdint>
#include <memory>

#include "host/io/file/refuse.hpp"
#include "host/io/file/words.hpp"

namespace incerta::io {
namespace {

const utf8proc_uint8_t* unsigned_bytes(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

}  // namespace

// The loop has no early exit, so that it is vectorised.
bool is_ascii(std::string_view text) {
  std::uint8_t seen = 0;
  for (const std::uint8_t byte : text) seen |= byte | (byte - 1);
  return seen < 0x80;
}

std::size_t find_non_text(std::string_view text) {
  for (std::size_t at = is_ascii(text) ? text.size() : 0; at < text.size();) {
    utf8proc_int32_t character = 0;
    const auto length = utf8proc_iterate(unsigned_bytes(text) + at, std::ssize(text.substr(at)), &character);
    if (character <= 0) return at;
    at += length;
  }
  return std::string_view::npos;
}

std::string normalized(std::string_view text, int options) {
  utf8proc_uint8_t* mapped = nullptr;
  const auto length =
      utf8proc_map(unsigned_bytes(text), std::ssize(text), &mapped, static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<void, void (*)(void*)> owner(mapped, std::free);
  if (length == UTF8PROC_ERROR_NOMEM) throw std::bad_alloc();
  return length < 0 ? std::string(text) : std::string(mapped, mapped + length);
}

Transcoder::Transcoder(const std::string& encoding) : state_(iconv_open("UTF-8", encoding.c_str())) {
  if (reinterpret_cast<std::intptr_t>(state_) == -1)
    refuse_option("encoding", "{} is not among those that `iconv -l` gives", shown(encoding));
}

std::string Transcoder::operator()(std::string_view piece, bool is_last) {
  held_.append(piece);
  constexpr std::size_t longest_utf8_character = 4;
  std::string text(longest_utf8_character * (held_.size() + 2), '\0');
  char* from = held_.data();
  char* to = text.data();
  std::size_t unread = held_.size();
  std::size_t room = text.size() - 1;
  const bool fails = iconv(state_, &from, &unread, &to, &room) == SIZE_MAX && (errno != EINVAL || is_last);
  if (is_last) iconv(state_, nullptr, nullptr, &to, &room);
  held_.erase(0, fails ? held_.size() : held_.size() - unread);
  text.resize(to - text.data() + (fails ? 1 : 0));
  return text;
}

}  // namespace incerta::io
