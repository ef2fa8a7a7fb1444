#pragma once

#include <string>

#include "host/io/file/refuse.hpp"
#include "host/io/file/words.hpp"
#include "incerta/io/reading.hpp"
#include "incerta/view.hpp"

namespace incerta::io {

/// A whole text of up to 64 MiB, such as a rule file, without a byte-order mark and with LF after each line.
struct WholeText {
  std::string name;
  std::string text;

  WholeText(const std::string& path, const TextFormat& format);
  [[nodiscard]] Place place(Index line) const { return place_of_line(name, line); }
};

}  // namespace incerta::io
