#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <memory>
#include <new>
#include <span>

#include "incerta/view.hpp"

namespace incerta::io {

struct Unmap {
  std::size_t bytes;
  void operator()(void* pages) const { munmap(pages, bytes); }
};

/// An array that grows by moving its pages, not its values, so that it never needs twice its size as a vector does.
template <class T>
class GrowingArray {
 public:
  void append(std::span<const T> values) {
    if (const std::size_t needed = (size_ + values.size()) * sizeof(T); needed > capacity()) grow_past(needed);
    std::copy(values.begin(), values.end(), pages_.get() + size_);
    size_ += values.size();
  }

  [[nodiscard]] Index size() const { return static_cast<Index>(size_); }
  [[nodiscard]] std::span<T> values() const { return {pages_.get(), size_}; }
  [[nodiscard]] View<const T> view() const { return {pages_.get(), {size()}}; }

 private:
  [[nodiscard]] std::size_t capacity() const { return pages_ ? pages_.get_deleter().bytes : 0; }

  void grow_past(std::size_t needed) {
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    const std::size_t bytes = (needed + needed / 16 + huge_page) / huge_page * huge_page;
    void* pages = pages_ ? mremap(pages_.get(), capacity(), bytes, MREMAP_MAYMOVE)
                         : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    if (bytes > huge_page) madvise(pages, bytes, MADV_HUGEPAGE);
    static_cast<void>(pages_.release());
    pages_ = {static_cast<T*>(pages), Unmap{bytes}};
  }

  std::unique_ptr<T, Unmap> pages_;
  std::size_t size_ = 0;
};

}  // namespace incerta::io
