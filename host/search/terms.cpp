#include "host/search/terms.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "host/io/file/unicode.hpp"

namespace incerta::io {
namespace {

using CodePoint = utf8proc_int32_t;
using Ranges = std::initializer_list<std::pair<CodePoint, CodePoint>>;

bool is_within(CodePoint c, Ranges ranges) {
  return std::ranges::any_of(ranges, [c](auto range) { return c >= range.first && c <= range.second; });
}

// Thai, Lao, Tibetan, Myanmar, Khmer, kana, Han, Yi, and Hangul, whose words take their particles without a space.
bool lacks_spaces(CodePoint c) {
  return is_within(c, {{0x0E00, 0x109F},
                       {0x1780, 0x17FF},
                       {0x1950, 0x19DF},
                       {0x1A20, 0x1AAF},
                       {0x2E80, 0xA4CF},
                       {0xAC00, 0xD7AF},
                       {0xF900, 0xFAFF},
                       {0x20000, 0x3FFFF}});
}

// Latin and Greek accents, and the vowel points of Hebrew and Arabic, are often left out. Other marks change the word.
bool is_optional_mark(CodePoint c, CodePoint base) {
  constexpr CodePoint tatweel = 0x0640;  // It only stretches an Arabic word.
  constexpr CodePoint first_cyrillic = 0x0400;
  constexpr CodePoint combining_acute = 0x0301;
  if (c == tatweel) return true;
  const bool is_accent = is_within(c, {{0x0300, 0x036F}}) && (base < first_cyrillic || c == combining_acute);
  return is_accent ||
         (utf8proc_category(c) == UTF8PROC_CATEGORY_MN && is_within(c, {{0x0591, 0x06ED}, {0xFE00, 0xFE0F}}));
}

template <class Visit>
void for_each_character(std::string_view text, const Visit& visit) {
  while (!text.empty()) {
    CodePoint c = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &c);
    visit(length > 0 ? c : ' ', text.substr(0, std::max<std::ptrdiff_t>(length, 1)));
    text.remove_prefix(std::max<std::ptrdiff_t>(length, 1));
  }
}

std::string without_accents(std::string_view text) {
  std::string plain;
  CodePoint base = 0;
  const int options = UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE;
  for_each_character(normalized(text, options), [&](CodePoint c, std::string_view bytes) {
    if (is_optional_mark(c, base)) return;
    plain += bytes;
    base = c;
  });
  return normalized(plain, UTF8PROC_COMPOSE);
}

}  // namespace

std::string search_terms(std::string_view text) {
  std::string terms;
  if (is_ascii(text)) {
    terms = text;
    std::ranges::replace_if(
        terms, [](unsigned char c) { return std::isalnum(c) == 0; }, '\n');
    return terms;
  }
  bool in_run = false;
  for_each_character(without_accents(text), [&](CodePoint c, std::string_view bytes) {
    const utf8proc_category_t category = utf8proc_category(c);
    const bool is_mark = category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME;
    // A character that is newer than utf8proc's tables is most likely a letter.
    const bool is_part = category <= UTF8PROC_CATEGORY_NO || category == UTF8PROC_CATEGORY_CO;
    if (!is_mark) {
      const bool was_in_run = in_run;
      in_run = is_part && lacks_spaces(c);
      if (!is_part || in_run || was_in_run) terms += in_run && was_in_run ? ' ' : '\n';
    }
    if (is_part) terms += bytes;
  });
  return terms;
}

}  // namespace incerta::io
