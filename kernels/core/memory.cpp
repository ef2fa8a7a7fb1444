#include "kernels/core/memory.hpp"

#include <sys/mman.h>

#include <cstdlib>

namespace incerta {
namespace {

class HostAllocator final : public Allocator {
 public:
  void* allocate(std::size_t bytes) override {
    constexpr std::size_t cache_line = 64;
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    const bool large = bytes >= huge_page;
    void* memory = nullptr;
    if (posix_memalign(&memory, large ? huge_page : cache_line, bytes) != 0) return nullptr;
    // Gathers over ranks and genomes would otherwise miss the TLB on most loads.
    if (large) madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
  }

  void deallocate(void* memory, std::size_t /*bytes*/) noexcept override { std::free(memory); }
};

}  // namespace

std::shared_ptr<Allocator> make_host_allocator() { return std::make_shared<HostAllocator>(); }

}  // namespace incerta
