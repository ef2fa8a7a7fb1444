#pragma once

#include <functional>
#include <string>

#include "incerta/io/reading.hpp"
#include "incerta/view.hpp"

namespace incerta::io {

struct Document {
  std::string id;
  std::string title;
  std::string text;
  std::string url{};
  bool id_is_line_number = false;
};

/// Calls `visit` with each text file under a folder, whose id is its path from there, or with each object of a JSON
/// Lines file. Returns the number of files that were skipped for not being text.
Index for_each_document(const std::string& path, const TextFormat& format,
                        const std::function<void(const Document&)>& visit);

}  // namespace incerta::io
