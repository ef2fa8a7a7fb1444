#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/io/refuse.hpp"
#include "host/io/words.hpp"
#include "incerta/view.hpp"

namespace incerta::io {

/// A whole text of up to 64 MiB, such as a rule file, without a byte-order mark and with LF after each line.
struct WholeText {
  std::string name;
  std::string text;

  explicit WholeText(const std::string& path);
  [[nodiscard]] std::string place(Index line) const { return fmt::format("{}, line {}", name, line); }
};

/// What stands between blanks.
std::vector<std::string_view> words_of(std::string_view text);

}  // namespace incerta::io
