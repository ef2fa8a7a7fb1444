#pragma once

// Gives a stored file the checksum of what it now holds, so that a fuzzer's changes reach the code behind the check.

#include <xxhash.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

namespace incerta::io {

inline std::uint64_t word_of(std::string_view bytes) {
  std::uint64_t word = 0;
  bytes.copy(reinterpret_cast<char*>(&word), sizeof word);
  return word;
}

inline void put_word(std::uint64_t word, std::string& file, std::size_t at) {
  std::memcpy(&file[at], &word, sizeof word);
}

inline void update_model_checksum(std::string& file) {
  constexpr std::size_t body = 24;
  if (file.size() >= body) put_word(XXH3_64bits(&file[body], file.size() - body), file, body - 8);
}

/// The checksum is right only for sections of up to 4 MiB, which are hashed whole.
inline void update_graph_checksum(std::string& file) {
  constexpr std::size_t sizes = 16;
  constexpr std::size_t checksum = 80;
  if (file.size() < checksum + 8) return;
  std::vector<std::uint64_t> hashes{XXH3_64bits(file.data(), checksum)};
  for (std::size_t field = sizes, at = checksum + 8; field < checksum; field += 8) {
    const std::uint64_t bytes = word_of(std::string_view(file).substr(field));
    at = (at + 63) / 64 * 64;
    if (at > file.size() || bytes > file.size() - at) return;
    if (bytes > 0) hashes.push_back(XXH3_64bits(&file[at], bytes));
    at += bytes;
  }
  put_word(XXH3_64bits(hashes.data(), 8 * hashes.size()), file, checksum);
}

inline constexpr std::size_t checkpoint_header_bytes = 80;

inline void update_checkpoint_checksum(std::string& file) {
  constexpr std::uint64_t fnv_offset_basis = 0xCBF29CE484222325;
  constexpr std::uint64_t fnv_prime = 0x100000001B3;
  const int sections = file.size() > 8 && file[8] == 1 ? 12 : 25;  // By the version.
  std::string_view rest = file;
  std::uint64_t checksum = fnv_offset_basis;
  const auto digest = [&](std::size_t count) {
    const std::string_view bytes = rest.substr(0, count);
    for (std::size_t at = 0; at < bytes.size(); at += 8)
      checksum = std::rotl((checksum ^ word_of(bytes.substr(at))) * fnv_prime, 29);
    rest.remove_prefix(bytes.size());
    return bytes;
  };
  digest(checkpoint_header_bytes);
  for (int section = 0; section < sections; ++section) digest(word_of(digest(8)));
  if (rest.size() >= 8) put_word(checksum, file, file.size() - rest.size());
}

}  // namespace incerta::io
