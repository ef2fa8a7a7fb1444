#pragma once

// What the entropy and variance commands share. They take a file in tiles, so it may be larger than memory.
// Under `--backend auto` they stay on the CPU: it makes one pass over a tile, and so would a copy to a GPU.

#include <functional>
#include <string>
#include <vector>

#include "host/cli/run.hpp"
#include "host/io/npy_file.hpp"

namespace incerta::cli {

/// How a file of [draws, points, ...] is cut.
struct Tiling {
  Index draws;
  Index points;
  Index tile_draws;
  Index tile_points;

  explicit Tiling(const io::NpyFile& file);

  /// Calls `reduce` with each run of points, and shows progress.
  void for_each_points(Run& run, const std::function<void(Range points)>& reduce) const;
  /// Calls `add` with each run of draws. An error from the library gets its place in the file, and the name that
  /// `file_of` gives it.
  void for_each_draws(Range point_range, const std::function<void(Range draws)>& add,
                      const std::function<std::string(const Error&)>& file_of) const;
};

/// `--draw-weights`.
Flag draw_weights_flag(std::string& path);
/// Empty if `path` is.
std::vector<double> read_draw_weights(const std::string& path, Index draws);

/// Takes the parts of each point's uncertainty to the output table and the summary.
class SplitReport {
 public:
  SplitReport(Run& run, std::vector<std::string> parts, Index points);

  /// `values` is [points, parts] on the device.
  void add(const View<double, 2>& values);
  void summarize();

 private:
  struct Statistics {
    double sum = 0;
    double greatest = 0;
    Index greatest_at = 0;
  };

  Run& run_;
  std::vector<std::string> parts_;
  std::vector<Statistics> statistics_;
  Index points_ = 0;
};

}  // namespace incerta::cli
