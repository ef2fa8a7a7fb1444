#pragma once

#include <functional>
#include <span>
#include <string>

#include "incerta/attributes.hpp"
#include "incerta/view.hpp"

namespace incerta {

/// A file for data that memory cannot hold. It has no name, so it vanishes with this object or the process.
class INCERTA_API SpillFile {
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

}  // namespace incerta
