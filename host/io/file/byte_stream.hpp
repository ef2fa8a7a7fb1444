#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/io/file/file.hpp"
#include "incerta/io/reading.hpp"

namespace incerta::io {

/// The bytes of a file, plain, gzip or zstd; "-" is standard input. Refuses a stream that is damaged or ends early.
class ByteStream {
 public:
  explicit ByteStream(const std::string& path);
  ~ByteStream();

  /// Fills `to` unless the stream ends first, and says how many bytes it wrote.
  std::size_t read(std::span<char> to);

  /// Limits further reads to the bytes [first, end). The file's size must be known.
  void narrow_to(std::int64_t first, std::int64_t end);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// The share of the file read so far; 0 if its size is unknown.
  [[nodiscard]] double progress() const { return file_bytes_ > 0 ? bytes_read_ / file_bytes_ : 0; }
  /// The file's size in bytes, known only for a regular file that is not compressed.
  [[nodiscard]] std::optional<double> size() const;

  class Decoder;

 private:
  std::size_t read_file(std::span<char> to);

  std::string name_;
  File file_;
  double file_bytes_ = 0;
  double bytes_read_ = 0;
  std::size_t bytes_left_ = SIZE_MAX;
  std::vector<char> buffer_;
  std::span<char> undecoded_;
  std::unique_ptr<Decoder> decoder_;
};

}  // namespace incerta::io
