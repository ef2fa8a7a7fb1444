#include "kernels/core/scratch.hpp"

#include <algorithm>
#include <exception>
#include <span>
#include <utility>

namespace incerta {

Scratch::Scratch(std::shared_ptr<Allocator> allocator, Growth growth)
    : allocator_(std::move(allocator)), growth_(growth) {}

void Scratch::reserve(std::size_t bytes) {
  if (bytes <= block_.size()) return;
  if (frames_ > 0) throw Error(ErrorCode::invalid_argument, "scratch cannot be reserved during a call that uses it");
  if (growth_ == Growth::keep_outgrown) {
    bytes = std::max(bytes, 2 * block_.size());  // Doubling keeps the outgrown blocks smaller than the one in use.
    outgrown_.push_back(std::move(block_));
  }
  block_ = Buffer();
  block_ = Buffer(allocator_, bytes);
}

// Takes the smallest idle buffer that fits. If none does they are freed, so that they do not add to the peak.
std::byte* Scratch::push_overflow(std::size_t bytes) {
  const std::span idle = std::span(overflow_).subspan(overflow_in_use_);
  const auto waste = [bytes](const Buffer& buffer) {
    return buffer.size() >= bytes ? buffer.size() - bytes : SIZE_MAX;
  };
  if (const auto best = std::ranges::min_element(idle, {}, waste); best != idle.end() && best->size() >= bytes) {
    std::swap(*best, idle.front());
  } else {
    overflow_.resize(overflow_in_use_);
    overflow_.emplace_back(allocator_, bytes);
  }
  return overflow_[overflow_in_use_++].data();
}

std::byte* Scratch::push(std::size_t bytes) {
  constexpr std::size_t alignment = 256;
  const std::size_t end = depth_ + (bytes + alignment - 1) / alignment * alignment;
  std::byte* memory = end <= block_.size() ? block_.data() + depth_ : push_overflow(bytes);
  depth_ = end;
  deepest_ = std::max(deepest_, depth_);
  return memory;
}

Scratch::Frame::Frame(Scratch& scratch)
    : scratch_(scratch), depth_(scratch.depth_), overflow_in_use_(scratch.overflow_in_use_) {
  ++scratch_.frames_;
}

Scratch::Frame::~Frame() {
  scratch_.overflow_in_use_ = overflow_in_use_;
  scratch_.depth_ = depth_;
  const bool is_outermost = --scratch_.frames_ == 0;
  if (is_outermost || scratch_.growth_ == Growth::none) scratch_.overflow_.resize(overflow_in_use_);
  if (!is_outermost || scratch_.growth_ == Growth::none) return;
  const std::size_t needed = std::exchange(scratch_.deepest_, 0);
  if (std::uncaught_exceptions() > 0) return;  // A call that ran out of memory should not keep what it got.
  try {
    scratch_.reserve(needed);
  } catch (const std::exception&) {
    // This call is done. The next one allocates for itself, and reports the failure if it lasts.
  }
}

}  // namespace incerta
