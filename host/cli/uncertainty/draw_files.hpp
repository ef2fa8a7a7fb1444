#pragma once

// A model's draws in .npy files. They are taken in tiles, so they may be larger than memory.
// Under `--backend auto` they stay on the CPU: it makes one pass over a tile, and so would a copy to a GPU.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "host/cli/framework/run.hpp"
#include "host/io/array/npy_file.hpp"
#include "incerta/calibration.hpp"

namespace incerta::cli {

/// The flags that say what draws are. Those that name files take one for each model.
struct DrawFlags {
  bool logits = false;
  bool probabilities = false;
  std::vector<std::string> variances;
  std::vector<std::string> log_variances;
  std::vector<std::string> weights;
  std::vector<std::string> class_names;

  std::vector<Flag> for_classes();
  std::vector<Flag> for_numbers();
  Flag for_weights();
  [[nodiscard]] bool are_classes() const { return logits || probabilities; }
};

/// Some draws at some points, on the device: `classes` or `numbers`.
struct DrawTile {
  Input<3> classes;
  Predictions numbers;
  Input<1> weights;

  [[nodiscard]] Forecast forecast(double variance_scale = 1) const {
    const Input<2> column(weights.data, weights.type, {{weights.shape[0], 1}, {weights.strides[0], 0}, weights.device});
    return {numbers, weights.given() ? column : Input<2>(), variance_scale};
  }
};

class DrawFiles {
 public:
  /// One for each path. Refuses models that are not of the same points and classes.
  static std::vector<DrawFiles> open(Run& run, const std::vector<std::string>& paths, const DrawFlags& flags);
  /// The same for a command that takes one model, of either kind.
  static DrawFiles open_one(Run& run, const std::string& path, const DrawFlags& flags, bool needs_noise);

  [[nodiscard]] const std::string& path() const { return file_.path(); }
  [[nodiscard]] Index draws() const { return file_.shape()[0]; }
  [[nodiscard]] Index points() const { return file_.shape()[1]; }
  /// 1 for numbers.
  [[nodiscard]] Index classes() const { return file_.shape().size() > 2 ? file_.shape()[2] : 1; }
  /// Those of `--classes`, or else those that travel in the file; or empty.
  [[nodiscard]] const std::vector<std::string>& class_names() const { return class_names_; }
  [[nodiscard]] Scores scores() const { return scores_; }
  [[nodiscard]] bool has_noise() const { return noise_.has_value(); }

  void require_same_classes(const DrawFiles& other) const;

  /// How many points to `reduce` at a time, and how many to read with all their draws.
  [[nodiscard]] Index points_to_reduce() const;
  [[nodiscard]] Index points_to_hold() const;

  /// An error that `use` throws gets its place in the file.
  void read(Run& run, Range draws, Range points, const std::function<void(const DrawTile&)>& use);
  void reduce(Run& run, Range points, const EntropyOutputs& outputs, Precision precision);
  void reduce(Run& run, Range points, const VarianceOutputs& outputs);

 private:
  DrawFiles(Run& run, const std::string& path, const DrawFlags& flags, std::size_t model);
  [[nodiscard]] Index draws_at_once(Range points) const;

  io::NpyFile file_;
  std::optional<io::NpyFile> noise_;
  Scores scores_;
  bool log_variances_;
  std::vector<double> weights_;
  std::vector<std::string> class_names_;
  /// The models of a set share them.
  std::shared_ptr<std::array<std::vector<std::byte>, 2>> buffers_;
};

/// Calls `use` with each run of points, and shows progress.
void for_each_run(Run& run, Index points, Index length, const std::function<void(Range points)>& use);

/// What `NpyFile::read` gave for a file of two axes.
Input<2> as_matrix(const Input<3>& box);

/// Each point's class from 0, or nothing if `path` is empty.
std::vector<Index> read_labels(Run& run, const std::string& path, const DrawFiles& draws);

}  // namespace incerta::cli
