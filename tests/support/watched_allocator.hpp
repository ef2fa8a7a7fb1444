#pragma once

#include <atomic>

#include "incerta/context.hpp"

namespace incerta::test {

/// Counts what it hands on from a context's own allocator, and fails from a chosen allocation on.
class WatchedAllocator : public Allocator {
 public:
  explicit WatchedAllocator(const Context& ctx) : source_(ctx.allocator()) {}

  void* allocate(std::size_t bytes) override {
    if (allocations++ >= fail_from) return nullptr;
    ++live;
    return source_->allocate(bytes);
  }
  void deallocate(void* memory, std::size_t bytes) noexcept override {
    --live;
    source_->deallocate(memory, bytes);
  }

  std::atomic<Index> allocations = 0;
  std::atomic<Index> live = 0;
  Index fail_from = INT64_MAX;

 private:
  std::shared_ptr<Allocator> source_;
};

}  // namespace incerta::test
