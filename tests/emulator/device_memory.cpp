// Device memory is one arena that the host may not touch. Addresses are never reused, and red zones lie between them.

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "emulator.hpp"
#include "sanitizers.hpp"

namespace emulator {
namespace {

constexpr std::size_t page = 4096;
constexpr std::size_t arena_bytes = std::size_t{64} << 30;
constexpr std::size_t device_bytes = std::size_t{4} << 30;

std::size_t whole_pages(std::size_t bytes) { return (bytes + page - 1) / page * page; }

class Arena {
 public:
  Arena()
      : begin_(static_cast<char*>(
            mmap(nullptr, arena_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
    if (begin_ == MAP_FAILED) fail("no address space for device memory");
  }

  void open() {
    mutex_.lock();
    if (depth_++ == 0) protect(PROT_READ | PROT_WRITE);
  }

  void close() {
    if (--depth_ == 0) protect(PROT_NONE);
    mutex_.unlock();
  }

  [[nodiscard]] bool contains(const void* pointer) const { return pointer >= begin_ && pointer < begin_ + arena_bytes; }

  [[nodiscard]] bool is_live(const char* first, std::size_t bytes) const {
    auto after = live_.upper_bound(first);
    return after != live_.begin() && (--after, first + bytes <= after->first + after->second);
  }

  void* allocate(std::size_t bytes) {
    const std::size_t span = page + whole_pages(bytes) + page;
    if (bytes > device_bytes - in_use_ || span > arena_bytes - used_) return nullptr;
    char* const start = begin_ + used_;
    char* const memory = start + page;
    mprotect(start, span, PROT_READ | PROT_WRITE);
    std::memset(start, fill_byte(), span);
    if_linked(__asan_poison_memory_region, start, span);
    if_linked(__asan_unpoison_memory_region, memory, bytes);
    used_ += span;
    in_use_ += bytes;
    live_[memory] = bytes;
    return memory;
  }

  void release(void* memory) {
    const auto found = live_.find(static_cast<char*>(memory));
    if (found == live_.end()) fail("freeing memory that is not a live allocation");
    const std::size_t bytes = found->second;
    char* const start = static_cast<char*>(memory) - page;
    madvise(start, page + whole_pages(bytes) + page, MADV_DONTNEED);
    mprotect(start, page + whole_pages(bytes) + page, PROT_NONE);
    if_linked(__asan_poison_memory_region, memory, bytes);
    in_use_ -= bytes;
    live_.erase(found);
  }

 private:
  void protect(int permissions) const {
    if (live_.empty()) return;
    const auto first = static_cast<std::size_t>(live_.begin()->first - begin_) - page;
    mprotect(begin_ + first, used_ - first, permissions);
  }

  char* begin_;
  std::size_t used_ = 0;
  std::size_t in_use_ = 0;
  std::map<const char*, std::size_t> live_;
  std::recursive_mutex mutex_;
  int depth_ = 0;
};

Arena& arena() {
  static Arena instance;
  return instance;
}

}  // namespace

DeviceAccess::DeviceAccess() { arena().open(); }
DeviceAccess::~DeviceAccess() { arena().close(); }

bool is_device_memory(const void* pointer) { return arena().contains(pointer); }

void require_device_bytes(const void* pointer, std::size_t bytes) {
  const DeviceAccess access;
  if (bytes > 0 && !arena().is_live(static_cast<const char*>(pointer), bytes))
    fail("a range is not inside a live device allocation");
}

int fill_byte() {
  static const char* const chosen = std::getenv("INCERTA_EMULATOR_FILL");
  return chosen != nullptr ? static_cast<int>(std::strtol(chosen, nullptr, 0)) : 0xFF;
}

void* allocate_device_memory(std::size_t bytes) {
  const DeviceAccess access;
  return arena().allocate(bytes);
}

void free_device_memory(void* memory) {
  const DeviceAccess access;
  arena().release(memory);
}

}  // namespace emulator
