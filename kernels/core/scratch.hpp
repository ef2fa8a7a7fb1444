#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <vector>

#include "incerta/array.hpp"
#include "incerta/context.hpp"

namespace incerta {

/// A context's working memory: a stack in one block. What does not fit is allocated apart, and kept for the next
/// frame, so a loop within a call allocates only at first. When the stack is next empty, the block grows to the
/// greatest depth reached.
class Scratch {
 public:
  /// Gives back, when it ends, whatever was taken since it began. Frames end in reverse order.
  class Frame {
   public:
    explicit Frame(Scratch& scratch);
    Frame(const Frame&) = delete;
    Frame& operator=(const Frame&) = delete;
    ~Frame();

    /// Uninitialised, and at least as aligned as the allocator's memory.
    template <class T>
    T* take(Index count) {
      return reinterpret_cast<T*>(scratch_.push(detail::array_bytes(&count, 1, sizeof(T))));
    }

    /// Makes the block grow as if these bytes had been taken, for the sake of a smaller call that would need them.
    void leave_room(std::size_t bytes) { scratch_.deepest_ = std::max(scratch_.deepest_, scratch_.depth_ + bytes); }

   private:
    Scratch& scratch_;
    std::size_t depth_;
    std::size_t overflow_in_use_;
  };

  enum class Growth {
    replace_block,
    /// For contexts whose calls may live on in a CUDA graph, which holds the old addresses.
    keep_outgrown,
    /// For one-off work, whose memory should not stay with the context.
    none,
  };

  Scratch(std::shared_ptr<Allocator> allocator, Growth growth);

  void reserve(std::size_t bytes);
  [[nodiscard]] std::size_t capacity() const { return block_.size(); }

 private:
  std::byte* push(std::size_t bytes);
  std::byte* push_overflow(std::size_t bytes);

  std::shared_ptr<Allocator> allocator_;
  Growth growth_;
  Buffer block_;
  std::vector<Buffer> overflow_;
  std::size_t overflow_in_use_ = 0;
  std::vector<Buffer> outgrown_;
  std::size_t depth_ = 0;
  std::size_t deepest_ = 0;
  int frames_ = 0;
};

}  // namespace incerta
