#include "host/cli/split.hpp"

#include <algorithm>

#include "host/io/column.hpp"
#include "host/io/refuse.hpp"

namespace incerta::cli {

Tiling::Tiling(const io::NpyFile& file) : draws(file.shape()[0]), points(file.shape()[1]) {
  constexpr Index tile_values = Index{1} << 22;
  constexpr Index shortest_read = Index{1} << 12;
  const Index classes = file.shape().size() > 2 ? file.shape()[2] : 1;
  if (draws == 0) io::refuse(file.path(), "has no draws: its first axis is empty");
  if (points == 0) io::refuse(file.path(), "has no points: its second axis is empty");
  if (classes == 0) io::refuse(file.path(), "has no classes: its last axis is empty");
  // Tiles take all draws unless that makes the reads short. A point's results cost as much as 16 draws.
  const Index fewest_points = file.fortran_order() ? 1 : ceil_div(shortest_read, classes);
  tile_points = std::min(points, std::max(fewest_points, tile_values / classes / (draws + 16)));
  tile_draws = std::clamp<Index>(tile_values / classes / tile_points, 1, draws);
}

void Tiling::for_each_points(Run& run, const std::function<void(Range)>& reduce) const {
  for (Index tile = 0; tile < ceil_div(points, tile_points); ++tile) {
    const Range range = piece_of(points, tile_points, tile);
    reduce(range);
    run.show_progress("reducing", static_cast<double>(range.end()) / static_cast<double>(points));
  }
}

void Tiling::for_each_draws(Range point_range, const std::function<void(Range)>& add,
                            const std::function<std::string(const Error&)>& file_of) const {
  for (Index tile = 0; tile < ceil_div(draws, tile_draws); ++tile) {
    const Range range = piece_of(draws, tile_draws, tile);
    try {
      add(range);
    } catch (const Error& error) {
      if (error.place().empty()) throw;
      io::refuse(file_of(error), "{}", error.shifted("draw", range.first).shifted("point", point_range.first).what());
    }
  }
}

Flag draw_weights_flag(std::string& path) {
  return {"--draw-weights", InputPath{&path}, "A weight per draw: .npy, or text with one on each line"};
}

std::vector<double> read_draw_weights(const std::string& path, Index draws) {
  if (path.empty()) return {};
  std::vector<double> weights = io::read_column(path, draws, "weight", "draw");
  const double greatest = std::ranges::max(weights);
  if (greatest == 0) io::refuse(path, "the weights sum to zero");
  for (double& weight : weights) weight /= greatest;
  return weights;
}

SplitReport::SplitReport(Run& run, std::vector<std::string> parts, Index points)
    : run_(run), parts_(std::move(parts)), statistics_(parts_.size()) {
  std::vector<io::Column> columns;
  for (const std::string& part : parts_) columns.push_back({part});
  if (run.table() != nullptr) run.table()->start(columns, points);
}

void SplitReport::add(const View<double, 2>& values) {
  const std::vector<double> rows = download(run_.context(), values);
  run_.enter(Phase::write);
  if (run_.table() != nullptr) {
    run_.table()->add(values.shape[0], [&](Index point, io::Cells& cells) {
      for (Index part = 0; part < values.shape[1]; ++part) cells << rows[point * values.shape[1] + part];
    });
  }
  for (std::size_t at = 0; at < rows.size(); at += parts_.size(), ++points_) {
    const std::span<const double> row(&rows[at], parts_.size());
    for (std::size_t part = 0; part < row.size(); ++part) {
      Statistics& statistics = statistics_[part];
      statistics.sum += row[part];
      if (row[part] > statistics.greatest) statistics = {statistics.sum, row[part], points_};
    }
  }
}

void SplitReport::summarize() {
  run_.say("{:<10} {:>12} {:>12}  at point", "", "mean", "largest");
  for (std::size_t part = 0; part < parts_.size(); ++part) {
    const auto& [sum, greatest, greatest_at] = statistics_[part];
    const double mean = sum / static_cast<double>(points_);
    run_.summary[parts_[part]] = mean;
    run_.say("{:<10} {:>12.6g} {:>12.6g}  {}", parts_[part], mean, greatest, greatest_at);
  }
}

}  // namespace incerta::cli
