#pragma once

// The arrays that hold one quantity's draws, read as [draws, points, classes] whatever their axes.

#include <optional>
#include <string>
#include <vector>

#include "incerta/io/draws.hpp"

namespace incerta::io {

class DrawArrays {
 public:
  /// There is one path, unless the format says that each is a draw.
  DrawArrays(const std::vector<std::string>& paths, const DrawFormat& format);

  [[nodiscard]] const NpyFile& first() const { return files_.front(); }
  [[nodiscard]] const std::string& path_of(Index draw) const { return files_[files_.size() > 1 ? draw : 0].path(); }
  /// As the file has it, after any axis that separate draws lack.
  [[nodiscard]] const std::vector<Index>& shape() const { return shape_; }
  [[nodiscard]] const std::vector<Index>& point_shape() const { return point_shape_; }
  [[nodiscard]] Index draws() const { return shape_[0]; }
  [[nodiscard]] Index points() const { return points_; }
  [[nodiscard]] Index classes() const { return classes_; }
  /// A number of points near `wanted` that can be read in long runs.
  [[nodiscard]] Index points_to_read(Index wanted) const;

  Input<3> read(Range draws, Range points, std::vector<std::byte>& buffer, int threads) const;

 private:
  void read_draw(Index draw, Range points, std::byte* to, std::vector<std::byte>& image) const;

  std::vector<NpyFile> files_;
  bool each_is_a_draw_;
  std::vector<Index> shape_;
  std::vector<Index> point_shape_;
  Index points_ = 1;
  Index classes_ = 1;
  /// The points after the axis of the classes, such as an image's pixels.
  Index inner_ = 1;
};

}  // namespace incerta::io
