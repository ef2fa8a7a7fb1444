#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "host/io/file.hpp"

namespace incerta::io {

/// A result that appears whole or not at all. It is written to an unfinished file, which `commit` renames, or copies
/// to a destination that is not a regular file, such as "-" for standard output.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  /// Only `commit` may follow.
  void rewrite_start(std::string_view bytes);
  void commit();

 private:
  const char* name_unfinished();
  void copy_to_destination();

  std::string path_;
  std::filesystem::path destination_;
  std::string unfinished_;
  File file_;
};

/// Deletes the unfinished files. It is safe in a signal handler.
void discard_unfinished_output();

}  // namespace incerta::io
