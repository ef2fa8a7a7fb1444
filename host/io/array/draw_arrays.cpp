#include "host/io/array/draw_arrays.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "host/core/tiles.hpp"
#include "host/io/file/in_order.hpp"
#include "host/io/file/refuse.hpp"

namespace incerta::io {

DrawArrays::DrawArrays(const std::vector<std::string>& paths, const DrawFormat& format)
    : files_(paths.begin(), paths.end()), each_is_a_draw_(format.each_is_a_draw), shape_(first().shape()) {
  for (const NpyFile& file : files_) {
    file.require_reals();
    if (file.shape() != shape_)
      refuse(file.path(), "has shape {}, but {} has {}", file.shape(), first().path(), shape_);
    if (file.type() != first().type()) refuse(file.path(), "holds another floating-point type than {}", first().path());
  }
  const std::string& path = first().path();
  if (each_is_a_draw_) shape_.insert(shape_.begin(), std::ssize(files_));
  const bool has_classes = format.scores && !is_sigmoid(*format.scores);
  const Index rank = std::ssize(shape_);
  const Index absent = each_is_a_draw_ ? 1 : 0;
  if (const Index fewest = has_classes ? 3 : 2; rank < fewest) {
    refuse(path, "has shape {}, but must have {} axes or more: [{}points{}]", first().shape(), fewest - absent,
           each_is_a_draw_ ? "" : "draws, ", has_classes ? ", classes" : "");
  }
  if (!has_classes && format.class_axis)
    refuse_usage("only logits and probabilities of a softmax have a [[class_axis]]");
  if (has_classes && rank > 3 && !format.class_axis)
    refuse(path, "has shape {}, so [[class_axis]] must say which axis has the classes, such as -1 for the last",
           first().shape());
  const Index stated = format.class_axis.value_or(-1);
  const Index class_axis = !has_classes ? rank : stated < 0 ? rank + stated : std::min(stated, rank) + absent;
  if (has_classes && (class_axis < 1 || class_axis >= rank))
    refuse(path, "has shape {}, so [[class_axis]] must be from {} to {}", first().shape(), 1 - absent,
           rank - 1 - absent);

  if (draws() == 0) refuse(path, "has no draws: its first axis is empty");
  for (Index axis = 1; axis < rank; ++axis) {
    if (shape_[axis] == 0)
      refuse(path, "has no {}: its axis {} is empty", axis == class_axis ? "classes" : "points", axis - absent);
  }
  for (Index axis = 1; axis < rank; ++axis) {
    if (axis == class_axis) {
      classes_ = shape_[axis];
      continue;
    }
    point_shape_.push_back(shape_[axis]);
    points_ *= shape_[axis];
    if (axis > class_axis) inner_ *= shape_[axis];
  }
  const bool is_plain = !each_is_a_draw_ && point_shape_.size() == 1 && inner_ == 1;
  for (NpyFile& file : files_) {
    if (file.fortran_order() && !is_plain && file.shape().size() > 1)
      refuse(
          file.path(),
          "is in Fortran's order, which is read only as [draws, points, classes]: save numpy.ascontiguousarray of it");
    if (!each_is_a_draw_ && inner_ == 1) file.reshape({draws(), points_, classes_});
  }
}

Index DrawArrays::points_to_read(Index wanted) const {
  constexpr Index shortest_read = Index{1} << 12;
  if (first().fortran_order()) return wanted;
  if (inner_ == 1) return std::max(wanted, ceil_div(shortest_read, classes_));
  const Index points = std::max(wanted, std::min({inner_, shortest_read, ceil_div(values_per_tile, classes_)}));
  return points < inner_ ? points : points / inner_ * inner_;
}

// Classes that come before some of the points are stored as [classes, points].
void DrawArrays::read_draw(Index draw, Range points, std::byte* to, std::vector<std::byte>& image) const {
  const NpyFile& file = files_[each_is_a_draw_ ? draw : 0];
  const Index start = each_is_a_draw_ ? 0 : draw * points_ * classes_;
  if (inner_ == 1) return file.read_elements({start + points.first * classes_, points.count * classes_}, to);
  const Index bytes = file.element_bytes();
  for (Index point = points.first, run = 0; point < points.end(); point += run) {
    run = std::min(inner_ - point % inner_, points.end() - point);
    const Index first = start + point / inner_ * inner_ * classes_ + point % inner_;
    const auto row = [&](Index c) { return to + (c * points.count + point - points.first) * bytes; };
    constexpr Index bytes_worth_a_read = 8192;
    if (run == inner_ && run * bytes < bytes_worth_a_read) {
      image.resize(static_cast<std::size_t>(inner_ * classes_ * bytes));
      file.read_elements({first, inner_ * classes_}, image.data());
      for (Index c = 0; c < classes_; ++c) std::memcpy(row(c), &image[c * inner_ * bytes], inner_ * bytes);
    } else {
      for (Index c = 0; c < classes_; ++c) file.read_elements({first + c * inner_, run}, row(c));
    }
  }
}

Input<3> DrawArrays::read(Range draws, Range points, std::vector<std::byte>& buffer, int threads) const {
  if (!each_is_a_draw_ && inner_ == 1) return first().read(draws, points, buffer, threads);
  const auto lies_within = [](Range range, Index count) {
    return range.first >= 0 && range.count > 0 && range.end() <= count;
  };
  if (!lies_within(draws, this->draws()) || !lies_within(points, points_))
    refuse(first().path(), "has shape {}, which the box is not within", shape_);
  const Index size = points.count * classes_;
  buffer.resize(static_cast<std::size_t>(draws.count * size * first().element_bytes()));
  struct Work {
    Index draw = 0;
    std::vector<std::byte> image;
  };
  Index handed_out = 0;
  run_in_order<Work>(
      threads, [&](Work& work) { return (work.draw = handed_out++) < draws.count; },
      [&](Work& work) {
        read_draw(draws.first + work.draw, points, &buffer[work.draw * size * first().element_bytes()], work.image);
      },
      [](const Work& /*work*/) {});
  const Shape<3> strides = inner_ == 1 ? Shape<3>{size, classes_, 1} : Shape<3>{size, 1, points.count};
  return {buffer.data(), first().type(), {{draws.count, points.count, classes_}, strides}};
}

}  // namespace incerta::io
