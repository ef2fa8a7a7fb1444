#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "incerta/attributes.hpp"
#include "incerta/error.hpp"

namespace incerta {

/// Sizes, offsets and indices.
using Index = std::int64_t;

/// The half-open interval [first, first + count).
struct Range {
  Index first = 0;
  Index count = 0;

  [[nodiscard]] INCERTA_HOST_DEVICE constexpr Index end() const { return first + count; }
};

/// Where memory lives: `host`, or `Device{n}` for CUDA device n.
enum class Device : int {};
inline constexpr Device host{-1};

/// The bits of 16-bit floats, laid out as CUDA's `__half` and `__nv_bfloat16`.
struct Float16 {
  std::uint16_t bits;
};
struct BFloat16 {
  std::uint16_t bits;
};

/// One number per axis. Unlike std::array, device code can use it without compiler flags.
template <int Rank>
struct Shape {
  Index along[Rank];

  INCERTA_HOST_DEVICE constexpr Index& operator[](int axis) { return along[axis]; }
  INCERTA_HOST_DEVICE constexpr Index operator[](int axis) const { return along[axis]; }
  bool operator==(const Shape&) const = default;
};

/// How an array's elements are arranged. Strides count elements, not bytes.
template <int Rank>
struct Layout {
  Shape<Rank> shape{};
  Shape<Rank> strides{};
  Device device = host;

  static constexpr Layout row_major(Shape<Rank> extents, Device where) {
    Layout layout{extents, {}, where};
    Index stride = 1;
    for (int axis = Rank - 1; axis >= 0; --axis) {
      layout.strides[axis] = stride;
      stride *= extents[axis];
    }
    return layout;
  }

  [[nodiscard]] INCERTA_HOST_DEVICE constexpr Index size() const {
    Index product = 1;
    for (int axis = 0; axis < Rank; ++axis) product *= shape[axis];
    return product;
  }

  template <class... Indices>
  [[nodiscard]] INCERTA_HOST_DEVICE constexpr Index offset(Indices... indices) const {
    static_assert(sizeof...(Indices) == Rank, "give one index per axis");
    Index sum = 0;
    int axis = 0;
    ((sum += static_cast<Index>(indices) * strides[axis++]), ...);
    return sum;
  }
};

/// A strided window on memory that someone else owns.
template <class T, int Rank = 1>
struct View : Layout<Rank> {
  T* data = nullptr;

  View() = default;
  /// Contiguous, with the last axis varying fastest.
  View(T* first, Shape<Rank> extents, Device where = host)
      : Layout<Rank>(Layout<Rank>::row_major(extents, where)), data(first) {}
  View(T* first, Shape<Rank> extents, Shape<Rank> steps, Device where = host)
      : Layout<Rank>{extents, steps, where}, data(first) {}

  template <class U, class = std::enable_if_t<std::is_same_v<const U, T>>>
  View(const View<U, Rank>& writable) : Layout<Rank>(writable), data(writable.data) {}

  template <class... Indices>
  INCERTA_HOST_DEVICE T& operator()(Indices... indices) const {
    return data[this->offset(indices...)];
  }

  /// The `count` positions from `first` along `axis`.
  [[nodiscard]] View slice(int axis, Index first, Index count) const {
    View part = *this;
    part.shape[axis] = count;
    if (data != nullptr) part.data += first * this->strides[axis];
    return part;
  }
};

/// Views a contiguous host container, such as a std::vector, as a row-major array: `view(values, {32, 4096, 10})`.
template <class Container, int Rank>
auto view(Container& values, const Index (&extents)[Rank]) {
  Shape<Rank> shape{};
  for (int axis = 0; axis < Rank; ++axis) shape[axis] = extents[axis];
  const View<std::remove_reference_t<decltype(*values.data())>, Rank> result(values.data(), shape);
  if (result.size() != static_cast<Index>(values.size())) {
    throw Error(ErrorCode::invalid_argument, "a shape of " + std::to_string(result.size()) +
                                                 " elements does not fit a container of " +
                                                 std::to_string(values.size()));
  }
  return result;
}

template <class Container>
auto view(Container& values) {
  return view(values, {static_cast<Index>(values.size())});
}

enum class Type { float16, bfloat16, float32, float64, int32, uint32, int64 };

template <class T>
constexpr Type type_of() {
  using U = std::remove_const_t<T>;
  if constexpr (std::is_same_v<U, Float16>) {
    return Type::float16;
  } else if constexpr (std::is_same_v<U, BFloat16>) {
    return Type::bfloat16;
  } else if constexpr (std::is_same_v<U, float>) {
    return Type::float32;
  } else if constexpr (std::is_same_v<U, double>) {
    return Type::float64;
  } else if constexpr (std::is_same_v<U, std::int32_t>) {
    return Type::int32;
  } else if constexpr (std::is_same_v<U, std::uint32_t>) {
    return Type::uint32;
  } else {
    static_assert(std::is_integral_v<U> && std::is_signed_v<U> && sizeof(U) == 8, "not an element type of incerta");
    return Type::int64;
  }
}

INCERTA_HOST_DEVICE constexpr Index size_of(Type type) {
  if (type == Type::float16 || type == Type::bfloat16) return 2;
  return type == Type::float64 || type == Type::int64 ? 8 : 4;
}

/// A view that carries its element type as a value, so that one function serves every type.
/// Any `View` or `Array` converts to it. A default-constructed one means "not given".
template <class Byte, int Rank>
struct AnyView : Layout<Rank> {
  Byte* data = nullptr;
  Type type = Type::float32;

  AnyView() = default;
  AnyView(Byte* first, Type element, const Layout<Rank>& layout) : Layout<Rank>(layout), data(first), type(element) {}
  template <class T>
  AnyView(const View<T, Rank>& typed) : AnyView(reinterpret_cast<Byte*>(typed.data), type_of<T>(), typed) {}

  [[nodiscard]] INCERTA_HOST_DEVICE bool given() const { return data != nullptr; }

  /// As `View::slice`. A part of what was not given is not given.
  [[nodiscard]] AnyView slice(int axis, Index first, Index count) const {
    if (!given()) return *this;
    AnyView part = *this;
    part.shape[axis] = count;
    part.data += first * this->strides[axis] * size_of(type);
    return part;
  }
};

template <int Rank = 1>
using Input = AnyView<const std::byte, Rank>;

/// Results are written as float or double.
template <int Rank = 1>
using Output = AnyView<std::byte, Rank>;

}  // namespace incerta
