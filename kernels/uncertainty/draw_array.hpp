#pragma once

// The caller's draws as kernels address them: by draw, point and class, whatever axes make up the points.

#include "incerta/draws.hpp"
#include "kernels/core/element.hpp"
#include "kernels/core/indexing.hpp"

namespace incerta::inline uncertainty {

struct DrawArray {
  static constexpr int most_point_axes = Draws::most_axes - 1;

  const std::byte* data = nullptr;
  Type type = Type::float32;
  /// The axes of the points, innermost first. Those whose elements follow on from one another are joined.
  int point_axes = 1;
  Shape<most_point_axes> point_extents{};
  Shape<most_point_axes> point_strides{};
  /// The points are this part of those axes. With one axis, they are all of it.
  Index first_point = 0;
  Index points = 0;
  Index draws = 0;
  Index draw_stride = 0;
  /// [draws], on the device: where each starts, if they are separate buffers.
  const Index* draw_offsets = nullptr;
  /// The bitwise or of those offsets.
  Index alignment = 0;
  /// 1 where there is no axis of classes.
  Index classes = 1;
  Index class_stride = 1;

  static DrawArray of(const Input<3>& values) {
    DrawArray array{.data = values.data,
                    .type = values.type,
                    .points = values.shape[1],
                    .draws = values.shape[0],
                    .draw_stride = values.strides[0],
                    .classes = values.shape[2],
                    .class_stride = values.strides[2]};
    array.point_extents[0] = values.shape[1];
    array.point_strides[0] = values.strides[1];
    return array;
  }

  static DrawArray of(const Input<2>& values) {
    return of(Input<3>(values.data, values.type,
                       {{values.shape[0], values.shape[1], 1}, {values.strides[0], values.strides[1], 1}}));
  }

  [[nodiscard]] DrawArray part(Range some_draws, Range some_points) const {
    if (data == nullptr) return *this;
    DrawArray array = *this;
    array.draws = some_draws.count;
    array.points = some_points.count;
    array.data += some_draws.first * draw_stride * size_of(type);
    if (draw_offsets != nullptr) array.draw_offsets += some_draws.first;
    if (point_axes > 1) {
      array.first_point += some_points.first;
    } else {
      array.data += some_points.first * point_strides[0] * size_of(type);
      array.point_extents[0] = some_points.count;
    }
    return array;
  }

  /// Offsets count elements.
  [[nodiscard]] INCERTA_HOST_DEVICE Index draw_offset(Index draw) const {
    return draw_offsets != nullptr ? draw_offsets[draw] : draw * draw_stride;
  }

  [[nodiscard]] INCERTA_HOST_DEVICE Index point_offset(Index point) const {
    Index rest = first_point + point;
    Index offset = 0;
    // The bound is constant, so that on a GPU the axes stay in the kernel's parameters.
    for (int axis = 0; axis < most_point_axes; ++axis) {
      if (axis + 1 == point_axes) return offset + rest * point_strides[axis];
      const Index outer = rest / point_extents[axis];
      offset += (rest - outer * point_extents[axis]) * point_strides[axis];
      rest = outer;
    }
    return offset;
  }

  /// How many points from this one on are `point_strides[0]` apart.
  [[nodiscard]] Index run_from(Index point) const {
    return point_axes == 1 ? points - point : point_extents[0] - (first_point + point) % point_extents[0];
  }

  /// The greatest offset within a draw, plus 1.
  [[nodiscard]] Index draw_end() const {
    Index end = 1 + larger<Index>(0, (classes - 1) * class_stride);
    for (int axis = 0; axis < point_axes; ++axis)
      end += larger<Index>(0, (point_extents[axis] - 1) * point_strides[axis]);
    return end;
  }

  /// Whether each draw, and each step along the points' axes from `first_axis` on, starts a pack of `width` elements.
  [[nodiscard]] bool is_aligned(Index width, int first_axis) const {
    Index offsets = reinterpret_cast<std::intptr_t>(data) / size_of(type) | draw_stride | alignment;
    for (int axis = first_axis; axis < point_axes; ++axis) offsets |= point_strides[axis];
    return offsets % width == 0;
  }

  template <class T>
  [[nodiscard]] INCERTA_HOST_DEVICE const T* draw_as(Index draw) const {
    return reinterpret_cast<const T*>(data) + draw_offset(draw);
  }

  [[nodiscard]] INCERTA_HOST_DEVICE double value_at(Index offset) const {
    return load_real<double>(data, type, offset);
  }
};

/// Per draw: stores its offset. The offsets travel as a kernel's parameters, which a CUDA graph keeps a copy of.
struct StoreDrawOffsets {
  static constexpr int capacity = 256;
  Index offsets[capacity];
  Index* to;

  INCERTA_HOST_DEVICE void operator()(Index draw) const { to[draw] = offsets[draw]; }
};

/// Whether `mask`, if it is given, leaves out a point.
INCERTA_HOST_DEVICE inline bool is_skipped(const Input<1>& mask, Index point) {
  return mask.given() && load_integer(mask, point) == 0;
}

/// Stands for a skipped point's aleatoric part in a summary.
inline constexpr double skipped_mark = -1;

}  // namespace incerta::inline uncertainty
