#pragma once

// Device memory. Its addresses are not the host's, so the host crashes if it follows one. Each allocation has a range
// of addresses of its own, which is never used again, so no overrun or stale pointer can reach another.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <vector>

#include "tests/ptx/races.hpp"

namespace ptx {

using Address = std::uint64_t;

/// The bytes of an allocation or a shared variable, and what has happened to them.
class Region {
 public:
  /// Throws `std::bad_alloc`. Pages that are never touched take no memory.
  explicit Region(std::size_t bytes);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::byte* data() const { return data_.get(); }
  /// A byte for each byte: 0xFF once it has been written.
  [[nodiscard]] std::uint8_t* written() const { return written_.get(); }
  /// One for each four bytes.
  [[nodiscard]] AccessHistory* history() const { return history_.get(); }

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };
  template <class T>
  static std::unique_ptr<T, Free> zeros(std::size_t count);

  std::size_t size_;
  std::unique_ptr<std::byte, Free> data_;
  std::unique_ptr<std::uint8_t, Free> written_;
  std::unique_ptr<AccessHistory, Free> history_;
};

inline constexpr int range_bits = 36;
inline constexpr Address device_tag = Address{1} << 62;
constexpr Address range_start(std::size_t range) { return device_tag | Address{range} << range_bits; }
constexpr std::size_t range_of(Address address) { return (address ^ device_tag) >> range_bits; }
constexpr std::size_t offset_in_range(Address address) { return address & ((Address{1} << range_bits) - 1); }

/// Where generic addresses find the other state spaces.
inline constexpr Address shared_window = range_start(1);
inline constexpr Address local_window = range_start(2);
inline constexpr Address parameter_window = range_start(3);

constexpr Address window_of(Space space) {
  if (space == Space::shared) return shared_window;
  if (space == Space::local) return local_window;
  return space == Space::param ? parameter_window : 0;
}

constexpr Space space_of(Address generic) {
  if (range_of(generic) == range_of(shared_window)) return Space::shared;
  if (range_of(generic) == range_of(local_window)) return Space::local;
  return range_of(generic) == range_of(parameter_window) ? Space::param : Space::global;
}

/// The bits of a shared address above these give the variable's number, from 1.
inline constexpr int shared_offset_bits = 20;

class GlobalMemory {
 public:
  static constexpr std::size_t capacity = std::size_t{16} << 30;

  /// 0 if there is no room.
  Address allocate(std::size_t bytes);
  void free(Address address);

  static bool is_device_address(Address address) { return address >> 62 == 1; }
  /// Host memory that kernels may use too. It always counts as written, since the host's writes are not seen.
  void* allocate_pinned(std::size_t bytes);
  void free_pinned(void* memory) { pinned_.erase(reinterpret_cast<Address>(memory)); }

  /// Fails unless the address is in the range of a live allocation.
  [[nodiscard]] Region& region_at(Address address) const;
  [[nodiscard]] static std::size_t offset_in(const Region& region, Address address) {
    return is_device_address(address) ? offset_in_range(address) : address - reinterpret_cast<Address>(region.data());
  }

  /// For the runtime's own copies and for cuBLAS. Both fail outside an allocation, and the first on unwritten bytes.
  [[nodiscard]] const std::byte* for_reading(Address address, std::size_t bytes) const;
  [[nodiscard]] std::byte* for_writing(Address address, std::size_t bytes) const;

 private:
  [[nodiscard]] Region& region_holding(Address address, std::size_t bytes) const;

  std::vector<std::unique_ptr<Region>> regions_ = std::vector<std::unique_ptr<Region>>(range_of(parameter_window) + 2);
  std::map<Address, std::unique_ptr<Region>> pinned_;
  std::size_t in_use_ = 0;
};

}  // namespace ptx
