#include "host/core/memory/spill_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <vector>

#include "incerta/error.hpp"

namespace incerta {

SpillFile::SpillFile(const std::string& folder) : folder_(folder) {
  std::error_code unusable;
  if (folder.empty()) folder_ = std::filesystem::temp_directory_path(unusable);
  if (unusable) folder_ = "TMPDIR";
  std::string path = folder_ + "/.incerta-XXXXXX";
  descriptor_ = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) refuse();
  unlink(path.c_str());
}

SpillFile::~SpillFile() { close(descriptor_); }

void SpillFile::refuse() const {
  throw Error(
      ErrorCode::invalid_data,
      std::generic_category().message(errno) + mark_settings(", while spilling; [[spill_folder]] names another place"),
      {}, {.reason = Reason::file_system, .file_place = {folder_}});
}

void SpillFile::write_bytes(Index at, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), at);
    if (written < 0) refuse();
    bytes = bytes.subspan(written);
    at += written;
  }
  bytes_ = std::max(bytes_, at);
}

void SpillFile::read_bytes(Index at, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t got = pread(descriptor_, bytes.data(), bytes.size(), at);
    if (got == 0) errno = EIO;
    if (got <= 0) refuse();
    bytes = bytes.subspan(got);
    at += got;
  }
}

void SpillFile::for_each_piece(const std::function<void(std::span<const std::byte>)>& take) const {
  constexpr Index piece_bytes = 1 << 20;
  std::vector<std::byte> room(piece_bytes);
  for (Index at = 0; at < bytes_; at += piece_bytes) {
    const auto piece = std::span(room).first(std::min(piece_bytes, bytes_ - at));
    read_bytes(at, piece);
    take(piece);
  }
}

}  // namespace incerta
