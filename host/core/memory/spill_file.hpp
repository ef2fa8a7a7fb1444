#pragma once

// It is all inline because incerta::io uses it too, and the core exports only its public API.

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <system_error>
#include <vector>

#include "incerta/error.hpp"
#include "incerta/view.hpp"

namespace incerta {

/// A file for data that memory cannot hold. It has no name, so it vanishes with this object or the process.
class SpillFile {
 public:
  /// An empty `folder` stands for the temporary one.
  explicit SpillFile(const std::string& folder);
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;
  ~SpillFile();

  /// A position counts values of the type that is written or read.
  template <class T>
  void write(Index position, std::span<T> values) {
    write_bytes(position * Index{sizeof(T)}, std::as_bytes(values));
  }
  template <class T>
  void read(Index position, std::span<T> values) const {
    read_bytes(position * Index{sizeof(T)}, std::as_writable_bytes(values));
  }
  template <class T>
  void append(std::span<T> values) {
    write_bytes(bytes_, std::as_bytes(values));
  }

  [[nodiscard]] Index bytes() const { return bytes_; }
  /// Gives `take` the whole content, a piece at a time.
  void for_each_piece(const std::function<void(std::span<const std::byte>)>& take) const;

 private:
  void write_bytes(Index at, std::span<const std::byte> bytes);
  void read_bytes(Index at, std::span<std::byte> bytes) const;
  [[noreturn]] void refuse() const;

  std::string folder_;
  int descriptor_;
  Index bytes_ = 0;
};

inline SpillFile::SpillFile(const std::string& folder) : folder_(folder) {
  std::error_code unusable;
  if (folder.empty()) folder_ = std::filesystem::temp_directory_path(unusable);
  if (unusable) folder_ = "TMPDIR";
  std::string path = folder_ + "/.incerta-XXXXXX";
  descriptor_ = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) refuse();
  unlink(path.c_str());
}

inline SpillFile::~SpillFile() { close(descriptor_); }

inline void SpillFile::refuse() const {
  throw Error(
      ErrorCode::invalid_data,
      std::generic_category().message(errno) + mark_settings(", while spilling; [[spill_folder]] names another place"),
      {}, {.reason = Reason::file_system, .file_place = {folder_}});
}

inline void SpillFile::write_bytes(Index at, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), at);
    if (written < 0) refuse();
    bytes = bytes.subspan(written);
    at += written;
  }
  bytes_ = std::max(bytes_, at);
}

inline void SpillFile::read_bytes(Index at, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t got = pread(descriptor_, bytes.data(), bytes.size(), at);
    if (got == 0) errno = EIO;
    if (got <= 0) refuse();
    bytes = bytes.subspan(got);
    at += got;
  }
}

inline void SpillFile::for_each_piece(const std::function<void(std::span<const std::byte>)>& take) const {
  constexpr Index piece_bytes = 1 << 20;
  std::vector<std::byte> room(piece_bytes);
  for (Index at = 0; at < bytes_; at += piece_bytes) {
    const auto piece = std::span(room).first(std::min(piece_bytes, bytes_ - at));
    read_bytes(at, piece);
    take(piece);
  }
}

}  // namespace incerta
