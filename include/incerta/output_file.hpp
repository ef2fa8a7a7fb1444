#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "incerta/attributes.hpp"

namespace incerta {

/// A file that appears whole or not at all. It is written as an unfinished file, which `commit` syncs and renames.
/// A destination that is not a regular file, such as a pipe, /dev/fd/3, or "-" for standard output, gets a copy then.
class INCERTA_API OutputFile {
 public:
  /// Refuses a path that cannot be written, so that no work need be lost to one.
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  /// Only `commit` may follow.
  void rewrite_start(std::string_view bytes);
  void commit();

 private:
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

  void require_open() const;
  const char* name_unfinished();
  void copy_to_destination();

  std::string path_;
  /// Empty if it gets a copy.
  std::string destination_;
  std::optional<int> descriptor_;
  std::string unfinished_;
  File file_;
  bool is_committed_ = false;
};

/// The path at the end of any symbolic links, which need not exist yet; or an entry of /proc/self/fd on the way there.
INCERTA_API std::string follow_links(const std::string& path);
/// Whether the path is standard output, as "-" and /dev/stdout are.
INCERTA_API bool is_standard_output(const std::string& path);
/// Deletes the process's unfinished files. It is safe in a signal handler.
INCERTA_API void discard_unfinished_output();

}  // namespace incerta
