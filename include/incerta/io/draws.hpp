#pragma once

// Jobs on a model's draws in files that `NpyFile` reads. They are taken in tiles, so they may be larger than memory,
// and each point's results go to a `RowSink`, which may be empty. Every call blocks. The CPU suits them: it makes one
// pass over a tile, and so would a copy to a GPU.

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "incerta/decision.hpp"
#include "incerta/io/model.hpp"
#include "incerta/io/npy.hpp"

namespace incerta::io {

/// What files of draws hold. A list of files is empty, or has one for each model.
struct DrawFormat {
  /// If set, a file is class scores [draws, points..., classes], or sigmoid scores. Otherwise it is means
  /// [draws, points...]. Points count in row-major order.
  std::optional<Scores> scores{};
  /// Files of the noise around the means. Give at most one of the two lists.
  std::vector<std::string> variances{};
  std::vector<std::string> log_variances{};
  /// A weight for each draw: .npy, or text with one on each line.
  std::vector<std::string> draw_weights{};
  /// The classes' names, by default those in the file.
  std::vector<std::string> class_names{};
  /// The file's axis of classes, from the end if it is negative. A file with several axes of points must state it.
  std::optional<Index> class_axis{};
  /// Whether the files are the draws of one model, and so have no axis of draws.
  bool each_is_a_draw = false;
};

/// Some draws at some points, on the context's device: `classes` or `numbers`.
struct DrawTile {
  Range points;
  Input<3> classes;
  Predictions numbers;
  Input<1> weights;

  [[nodiscard]] Forecast forecast(double variance_scale = 1) const;
};

using TileSink = std::function<void(const DrawTile&)>;

class DrawArrays;

/// One model's files. The jobs below report their progress through its `ReadOptions`.
class DrawFiles {
 public:
  explicit DrawFiles(const std::string& path, const DrawFormat& format = {}, const ReadOptions& reading = {});
  /// Opens one model for each path, or one of them all if each is a draw. Refuses models that are not of the same
  /// points and classes.
  static std::vector<DrawFiles> open_set(const std::vector<std::string>& paths, const DrawFormat& format = {},
                                         const ReadOptions& reading = {});

  [[nodiscard]] const std::string& path() const;
  [[nodiscard]] const ReadOptions& reading() const { return reading_; }
  [[nodiscard]] Index draws() const;
  [[nodiscard]] Index points() const;
  [[nodiscard]] const std::vector<Index>& point_shape() const;
  /// The number of classes, or 1 for a regression.
  [[nodiscard]] Index classes() const;
  /// Empty if the classes have no names.
  [[nodiscard]] const std::vector<std::string>& class_names() const { return class_names_; }
  /// Whether the draws are logits or probabilities, or nothing for a regression.
  [[nodiscard]] std::optional<Scores> scores() const { return scores_; }
  [[nodiscard]] bool has_noise() const { return noise_ != nullptr; }
  /// If `path` names an array of a value for each point, refuses one whose axes are not one, nor those of the points.
  void require_point_shape(const std::string& path) const;
  void require_same_classes(const DrawFiles& other) const;

  /// How many points to `reduce` at a time, and how many to `read` with all their draws.
  [[nodiscard]] Index points_to_reduce() const;
  [[nodiscard]] Index points_to_hold() const;

  /// Passes one tile to `use`. If `use` throws an error about a value, the error gets that value's place in the file.
  void read(Context& ctx, Range draws, Range points, const TileSink& use);
  /// The options' mask and labels are for these points. Their weights and class axis are those of the files.
  void reduce(Context& ctx, Range points, const EntropyOutputs& outputs, DrawOptions options = {});
  /// Without noise, the total and the aleatoric part are not written.
  void reduce(Context& ctx, Range points, const VarianceOutputs& outputs, const Input<1>& mask = {});

 private:
  DrawFiles(const std::vector<std::string>& paths, const DrawFormat& format, ReadOptions reading, std::size_t model);
  [[nodiscard]] Index draws_at_once(Range points) const;

  std::shared_ptr<const DrawArrays> values_;
  std::shared_ptr<const DrawArrays> noise_;
  std::optional<Scores> scores_;
  bool has_log_variances_;
  std::vector<double> weights_;
  std::vector<std::string> class_names_;
  ReadOptions reading_;
  /// Read buffers for the values and the noise, shared by the models of a set.
  std::shared_ptr<std::array<std::vector<std::byte>, 2>> buffers_;
};

/// One column of a result, over all its points.
struct ColumnSummary {
  std::string name;
  double mean = 0;
  double greatest = 0;
  Index greatest_at = 0;
};

struct SplitOptions {
  /// The models' weights, by default equal.
  std::optional<ModelSet> set{};
  /// Each point's true class, to score the mean probabilities against.
  std::vector<Index> labels{};
  Index bins = 15;
  /// For one model: 1 for each point to keep. The others get zeros, and no part in the summary.
  std::vector<std::uint8_t> mask{};
  double temperature = 1;
  /// For one model of classes: adds the columns `top_class` and `top_probability`, and with labels `log_probability`.
  bool predictions = false;
};

/// The `auroc` with which each part of the uncertainty detects a wrong top class.
struct ErrorDetection {
  double total = 0;
  double epistemic = 0;
};

struct SplitSummary {
  /// Total, aleatoric and epistemic, or only epistemic if the noise is unknown. Several models add the disagreement,
  /// weighted and not. The sink's rows have these columns.
  std::vector<ColumnSummary> parts;
  std::optional<Calibration> calibration;
  /// For one model with labels, unless it is always right or always wrong.
  std::optional<ErrorDetection> detection{};
};

/// Splits each point's entropy, or for numbers its variance.
SplitSummary split_draws(Context& ctx, std::vector<DrawFiles>& models, const SplitOptions& options = {},
                         const RowSink& sink = {});

/// `select_points` on the whole file, which must fit in memory.
std::vector<Pick> select_points(Context& ctx, DrawFiles& files, const SelectOptions& options = {});

/// `recalibrate` of the mean probabilities.
ClassRecalibration recalibrate(Context& ctx, DrawFiles& files, const std::vector<Index>& labels,
                               const RecalibrationOptions& options = {});
/// Gives each class's scaled probability, "p_0" on, and then whether it is in the conformal set, "in_0" on.
void apply_recalibration(Context& ctx, DrawFiles& files, const ClassRecalibration& recalibration, const RowSink& sink);

struct ForecastRecalibration {
  /// The calibration before and after `variance_scale`, at the `reliability_levels`.
  ForecastCalibration given;
  ForecastCalibration scaled;
  double variance_scale = 1;
  /// The `conformal_reach` of the variances as given.
  double reach = 0;
  /// The mean squared error, from the surest points.
  RiskCoverage risk;
};

/// Recalibrates a regression, whose files must hold means and their noise.
ForecastRecalibration recalibrate(Context& ctx, DrawFiles& files, const std::vector<double>& targets,
                                  const RecalibrationOptions& options = {});
/// Gives the mean, the scaled variance, and the conformal interval's low and high ends.
void apply_recalibration(Context& ctx, DrawFiles& files, const ForecastRecalibration& recalibration,
                         const RowSink& sink);

/// Draws to decide on. The files, or the model and the cases, that it was made from must outlast it.
struct DrawSource {
  std::string name;
  Index draws = 0;
  Index points = 0;
  /// The number of classes, or 0 for a regression.
  Index classes = 0;
  std::vector<std::string> class_names;
  Scores scores = Scores::probabilities;
  /// Whether each draw's noise is a mixture, which its mean and variance do not describe.
  bool has_mixture_noise = false;
  /// Gives all draws of some points at a time.
  std::function<void(Context&, const TileSink&)> for_each_tile;
};

DrawSource draws_in(DrawFiles& files);
DrawSource draws_of(const StoredModel& model, const TableCases& cases, const Progress<>& progress = {});
DrawSource draws_of(const StoredModel&&, const TableCases&, const Progress<>& = {}) = delete;
DrawSource draws_of(const StoredModel&, const TableCases&&, const Progress<>& = {}) = delete;

struct LossTable {
  std::vector<std::string> actions;
  std::vector<std::string> classes;
  /// [actions, classes]
  std::vector<double> losses;
  /// What a refusal calls the table.
  std::string name = "the loss table";
};

/// Reads a header of `action` and the classes, and then a row for each action. If the draws' classes have `names`, the
/// columns are put in their order: by name, or as they are if the header only counts them from 0.
LossTable read_loss_table(const std::string& path, const std::vector<std::string>& names = {},
                          const ReadOptions& reading = {});

struct DecisionSummary {
  /// A summary of each column of `DecisionValues`. The sink's rows have the action, and then these columns.
  std::vector<ColumnSummary> values;
  /// For classes: how many points take each action.
  std::vector<Index> action_counts{};
};

/// Chooses each point's action of least expected loss, for classes. An action is its index in the table.
DecisionSummary decide(Context& ctx, const DrawSource& source, const LossTable& losses, const RowSink& sink = {});
/// Chooses each point's value of least expected loss, for a regression.
DecisionSummary decide(Context& ctx, const DrawSource& source, const Loss& loss, const RowSink& sink = {});

}  // namespace incerta::io
