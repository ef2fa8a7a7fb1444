#include "incerta/array.hpp"

#include <new>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "kernels/core/memory.hpp"

namespace incerta {

Buffer::Buffer(std::shared_ptr<Allocator> allocator, std::size_t bytes) : allocator_(std::move(allocator)) {
  if (bytes == 0) return;
  try {
    data_ = static_cast<std::byte*>(allocator_->allocate(bytes));
  } catch (const std::bad_alloc&) {
    data_ = nullptr;
  }
  if (data_ == nullptr) {
    throw Error(ErrorCode::out_of_memory, "out of memory: could not allocate " + std::to_string(bytes) + " bytes");
  }
  size_ = bytes;
}

Buffer::~Buffer() {
  if (data_ != nullptr) allocator_->deallocate(data_, size_);
}

std::size_t detail::array_bytes(const Index* extents, int rank, std::size_t element_bytes) {
  auto bytes = static_cast<Index>(element_bytes);
  for (int axis = 0; axis < rank; ++axis) {
    require(extents[axis] >= 0, "an array's extents cannot be negative");
    if (__builtin_mul_overflow(bytes, extents[axis], &bytes)) {
      throw Error(ErrorCode::out_of_memory, "out of memory: an array of 2^63 bytes or more was asked for");
    }
  }
  return static_cast<std::size_t>(bytes);
}

void detail::copy_bytes(Context& ctx, const void* from, Device from_device, void* to, Device to_device,
                        std::size_t bytes) {
  if (bytes == 0) return;
  if (from_device != host) require_device(ctx, "the source", from_device);
  if (to_device != host) require_device(ctx, "the destination", to_device);
  dispatch(ctx, [&](auto backend) {
    incerta::copy_bytes(backend, from, to, bytes);
    wait(backend);
  });
}

}  // namespace incerta
