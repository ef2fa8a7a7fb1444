#include "incerta/array.hpp"

#include <array>
#include <atomic>
#include <new>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "kernels/core/memory.hpp"

namespace incerta {
namespace {

// The buffers that exist now. Views are copied to kernels as plain bytes, so they cannot hold a reference count; they
// hold a serial number instead, which stays in its slot here for as long as the buffer lives.
class LiveOwners {
 public:
  /// Unknown if so many buffers live that no slot is found.
  Owner add() {
    constexpr int tries = 16;
    for (int attempt = 0; attempt < tries; ++attempt) {
      const Owner owner{++serial_};
      if (Owner vacant = Owner::unknown; slot(owner).compare_exchange_strong(vacant, owner)) return owner;
    }
    return Owner::unknown;
  }
  void remove(Owner owner) {
    if (owner != Owner::unknown) slot(owner) = Owner::unknown;
  }
  bool has_ended(Owner owner) { return owner != Owner::unknown && slot(owner) != owner; }

 private:
  std::atomic<Owner>& slot(Owner owner) { return slots_[static_cast<std::size_t>(owner) % slots_.size()]; }

  std::atomic<std::uint32_t> serial_ = 0;
  std::array<std::atomic<Owner>, 1 << 16> slots_{};
};

constinit LiveOwners live_owners;

}  // namespace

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
  owner_ = live_owners.add();
}

Buffer::~Buffer() {
  live_owners.remove(owner_);
  if (data_ != nullptr) allocator_->deallocate(data_, size_);
}

void detail::require_owner(std::string_view name, Owner owner) {
  if (!live_owners.has_ended(owner)) return;
  throw Error(
      ErrorCode::invalid_argument,
      std::string(name) + " shows an Array that has ended, such as a temporary one: keep the Array in a variable", {},
      {Reason::bad_value, std::string(name)});
}

void detail::refuse_slice(Range part, int axis, Index extent) {
  const std::string fault = extent < 0 ? ", which the view does not have" : ", which has " + std::to_string(extent);
  throw Error(ErrorCode::invalid_argument,
              "a slice takes " + std::to_string(part.count) + " from " + std::to_string(part.first) + " along axis " +
                  std::to_string(axis) + fault,
              {}, {Reason::out_of_range, "slice"});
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
