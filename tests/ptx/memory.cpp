#include "tests/ptx/memory.hpp"

#include <new>

#include "tests/ptx/fault.hpp"

namespace ptx {

template <class T>
std::unique_ptr<T, Region::Free> Region::zeros(std::size_t count) {
  auto* memory = static_cast<T*>(std::calloc(count + 1, sizeof(T)));
  if (memory == nullptr) throw std::bad_alloc();
  return std::unique_ptr<T, Free>(memory);
}

Region::Region(std::size_t bytes)
    : size_(bytes),
      data_(zeros<std::byte>(bytes)),
      written_(zeros<std::uint8_t>(bytes)),
      history_(zeros<AccessHistory>(bytes / 4)) {}

Address GlobalMemory::allocate(std::size_t bytes) {
  if (bytes > capacity - in_use_) return 0;
  try {
    regions_.push_back(std::make_unique<Region>(bytes));
  } catch (const std::bad_alloc&) {
    return 0;
  }
  in_use_ += bytes;
  return range_start(regions_.size() - 1);
}

void GlobalMemory::free(Address address) {
  const Region& region = region_at(address);
  if (offset_in_range(address) != 0) fail("freeing a pointer into the middle of an allocation");
  in_use_ -= region.size();
  regions_[range_of(address)].reset();
}

void* GlobalMemory::allocate_pinned(std::size_t bytes) try {
  auto region = std::make_unique<Region>(bytes);
  std::memset(region->written(), 0xFF, bytes);
  void* memory = region->data();
  pinned_[reinterpret_cast<Address>(memory)] = std::move(region);
  return memory;
} catch (const std::bad_alloc&) {
  return nullptr;
}

Region& GlobalMemory::region_at(Address address) const {
  if (!is_device_address(address)) {
    const auto after = pinned_.upper_bound(address);
    if (after != pinned_.begin()) {
      Region& region = *std::prev(after)->second;
      if (offset_in(region, address) < region.size()) return region;
    }
    fail("a null or host pointer is used as device memory");
  }
  if (offset_in_range(address) >= capacity) fail("out of bounds: before the start of an allocation");
  const std::size_t range = range_of(address);
  if (range >= regions_.size()) fail("a pointer that no allocation gave is used as device memory");
  if (!regions_[range]) fail("device memory is used after it was freed");
  return *regions_[range];
}

Region& GlobalMemory::region_holding(Address address, std::size_t bytes) const {
  Region& region = region_at(address);
  const std::size_t offset = offset_in(region, address);
  if (bytes > region.size() || offset > region.size() - bytes) {
    fail("out of bounds: ", bytes, " bytes from byte ", offset, " of an allocation of ", region.size());
  }
  return region;
}

const std::byte* GlobalMemory::for_reading(Address address, std::size_t bytes) const {
  const Region& region = region_holding(address, bytes);
  const std::size_t offset = offset_in(region, address);
  if (const auto* gap = static_cast<const std::uint8_t*>(std::memchr(region.written() + offset, 0, bytes))) {
    fail("unwritten memory is read: byte ", gap - region.written(), " of an allocation of ", region.size());
  }
  return region.data() + offset;
}

std::byte* GlobalMemory::for_writing(Address address, std::size_t bytes) const {
  const Region& region = region_holding(address, bytes);
  std::memset(region.written() + offset_in(region, address), 0xFF, bytes);
  return region.data() + offset_in(region, address);
}

}  // namespace ptx
