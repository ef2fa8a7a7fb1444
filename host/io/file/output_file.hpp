#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "host/io/file/file.hpp"

namespace incerta::io {

/// A result that appears whole or not at all. It is written to an unfinished file, which `commit` renames, or copies
/// to a destination that is not a regular file, or to a descriptor such as /dev/fd/3, or "-" for standard output.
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
  std::optional<int> descriptor_;
  std::string unfinished_;
  File file_;
};

/// The path at the end of any symbolic links, which need not exist yet; or an entry of /proc/self/fd on the way there.
std::filesystem::path follow_links(const std::string& path);
/// As "-" and /dev/stdout are.
bool is_standard_output(const std::string& path);

/// Deletes the unfinished files. It is safe in a signal handler.
void discard_unfinished_output();

}  // namespace incerta::io
