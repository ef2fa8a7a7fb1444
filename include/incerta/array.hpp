#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "incerta/attributes.hpp"
#include "incerta/context.hpp"
#include "incerta/view.hpp"

namespace incerta {

/// Uninitialised bytes from an allocator. It may outlive the context that the allocator came from.
class INCERTA_API Buffer {
 public:
  Buffer() = default;
  /// Throws `out_of_memory`, naming the size.
  Buffer(std::shared_ptr<Allocator> allocator, std::size_t bytes);
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~Buffer();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] Owner owner() const { return owner_; }

 private:
  void swap(Buffer& other) noexcept {
    allocator_.swap(other.allocator_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(owner_, other.owner_);
  }

  std::shared_ptr<Allocator> allocator_;
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  Owner owner_ = Owner::unknown;
};

namespace detail {
/// Throws if an extent is negative or the product overflows.
INCERTA_API std::size_t array_bytes(const Index* extents, int rank, std::size_t element_bytes);
/// Throws if the view called `name` has outlived its `Array`.
INCERTA_API void require_owner(std::string_view name, Owner owner);
INCERTA_API void copy_bytes(Context& ctx, const void* from, Device from_device, void* to, Device to_device,
                            std::size_t bytes);
}  // namespace detail

/// A move-only, uninitialised, row-major array on a context's device. It is a view that owns its memory.
/// Once it has ended, calls refuse the views that were made from it.
template <class T, int Rank = 1>
class Array : public View<T, Rank> {
 public:
  Array() = default;
  Array(Context& ctx, Shape<Rank> extents)
      : buffer_(ctx.allocator(), detail::array_bytes(extents.along, Rank, sizeof(T))) {
    window() = {reinterpret_cast<T*>(buffer_.data()), extents, ctx.device()};
    this->owner = buffer_.owner();
  }
  Array(Array&& other) noexcept : View<T, Rank>(other.release()), buffer_(std::move(other.buffer_)) {}
  Array& operator=(Array&& other) noexcept {
    window() = other.release();
    buffer_ = std::move(other.buffer_);
    return *this;
  }
  ~Array() = default;

 private:
  View<T, Rank>& window() { return *this; }
  // What is left is empty, which unlike a default view does not pass for an argument that was left out.
  View<T, Rank> release() { return std::exchange(window(), {nullptr, Shape<Rank>{}}); }
  Buffer buffer_;
};

template <int Rank>
bool is_contiguous(const Layout<Rank>& layout) {
  const auto dense = Layout<Rank>::row_major(layout.shape, layout.device);
  for (int axis = 0; axis < Rank; ++axis) {
    if (layout.shape[axis] > 1 && layout.strides[axis] != dense.strides[axis]) return layout.size() == 0;
  }
  return true;
}

/// Copies between contiguous views of one shape, each on the host or on the context's device. Blocks.
template <class From, class To, int Rank>
void copy(Context& ctx, const View<From, Rank>& from, const View<To, Rank>& to) {
  static_assert(std::is_same_v<std::remove_const_t<From>, To>, "copy does not convert");
  if (!(from.shape == to.shape) || !is_contiguous(from) || !is_contiguous(to)) {
    throw Error(ErrorCode::invalid_argument, "copy needs two contiguous views of one shape");
  }
  detail::require_owner("the source", from.owner);
  detail::require_owner("the destination", to.owner);
  detail::copy_bytes(ctx, from.data, from.device, to.data, to.device,
                     detail::array_bytes(from.shape.along, Rank, sizeof(To)));
}

/// A copy of `values` on the context's device. Blocks.
template <class T, int Rank>
Array<std::remove_const_t<T>, Rank> upload(Context& ctx, const View<T, Rank>& values) {
  Array<std::remove_const_t<T>, Rank> array(ctx, values.shape);
  incerta::copy(ctx, values, array);
  return array;
}

/// A copy of `values` on the host, in row-major order. Blocks.
template <class T, int Rank>
std::vector<std::remove_const_t<T>> download(Context& ctx, const View<T, Rank>& values) {
  std::vector<std::remove_const_t<T>> result(static_cast<std::size_t>(values.size()));
  incerta::copy(ctx, values, View<std::remove_const_t<T>, Rank>(result.data(), values.shape));
  return result;
}

/// Host values where a context can read them: in place for the CPU, and otherwise copied to the device. Blocks.
///   decompose_entropy(ctx, *OnDevice<3>(ctx, view(logits, {32, 4096, 10})), Scores::logits, outputs);
template <int Rank>
class OnDevice {
 public:
  /// The axes may be in any order, but no stride may be negative. Gaps between the elements are copied too.
  OnDevice(Context& ctx, const Input<Rank>& values) : values_(values) {
    if (values.device == ctx.device() || !values.given()) return;
    detail::require_owner("the source", values.owner);
    Index span = 1;
    for (int axis = 0; axis < Rank; ++axis) {
      if (values.strides[axis] < 0) throw Error(ErrorCode::invalid_argument, "OnDevice takes no negative stride");
      span += (values.shape[axis] - 1) * values.strides[axis];
    }
    const Index bytes = values.size() == 0 ? 0 : span * size_of(values.type);
    copy_ = upload(ctx, View<const std::byte>(values.data, {bytes}, values.device));
    values_.data = copy_.data;
    values_.device = ctx.device();
    values_.owner = copy_.owner;
  }

  const Input<Rank>& operator*() const { return values_; }

 private:
  Input<Rank> values_;
  Array<std::byte> copy_;
};

/// An `OnDevice` for a std::vector, which counts as left out if it is empty.
template <class T>
OnDevice<1> on_device(Context& ctx, const std::vector<T>& values) {
  return {ctx, values.empty() ? Input<1>() : Input<1>(view(values))};
}

}  // namespace incerta
