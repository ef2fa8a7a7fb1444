#include "host/cli/models/report_plots.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/report/svg_plot.hpp"

namespace incerta::cli {
namespace {

using Values = io::Plot::Values;

// Some points of the answers, each at a place across a plot.
struct Track {
  const Answers& answers;
  std::vector<Index> points;
  Values x;

  template <class Function>
  [[nodiscard]] Values of(const Function& function) const {
    Values values(points.size());
    std::ranges::transform(points, values.begin(), function);
    return values;
  }

  /// The sum of the parts before this one.
  [[nodiscard]] double below(int part, Index point) const {
    const double parts[] = {answers.aleatoric[point], answers.epistemic[point], answers.disagreement[point]};
    return std::accumulate(parts, parts + part, 0.0);
  }
  [[nodiscard]] Values edge(int part, double side) const {
    return of([&](Index point) { return answers.means[point] + 2 * side * std::sqrt(below(part + 1, point)); });
  }
};

// Bands that run far off would flatten the rest, so the axis stops within reach of the predictions.
io::Axis target_axis(const std::string& name, const Track& track, const Values& data) {
  Values core = data;
  for (std::size_t i = 0; i < track.points.size(); ++i) core.push_back(track.answers.means[track.points[i]]);
  Values totals = track.of([&](Index point) { return track.answers.total[point]; });
  std::sort(totals.begin(), totals.end());
  const auto [low, high] = std::ranges::minmax(core);
  const double reach = std::max((high - low) / 2, 4 * std::sqrt(totals[totals.size() / 2]));
  const double least = std::clamp(std::ranges::min(track.edge(2, -1)), low - reach, low);
  const double greatest = std::clamp(std::ranges::max(track.edge(2, 1)), high, high + reach);
  return {name, least - (greatest - least) / 30, greatest + (greatest - least) / 30};
}

void draw_bands(io::Plot& plot, const Track& track) {
  constexpr const char* labels[] = {"noise", "+ ignorance", "+ disagreement"};
  for (int part = 2; part >= 0; --part)
    plot.band(track.x, track.edge(part, -1), track.edge(part, 1), {cause_colours[part], labels[part]});
  plot.line(track.x, track.of([&](Index point) { return track.answers.means[point]; }), {"#222", "prediction"});
}

// Variances span decades, so they are shown as shares.
io::Plot stacked_parts(const io::Axis& across, const Track& track, bool classes, double height) {
  const Values totals = track.of([&](Index point) { return track.answers.total[point]; });
  io::Plot plot(across,
                {classes ? "entropy, in nats" : "share of variance", 0, classes ? 1.05 * std::ranges::max(totals) : 1},
                height);
  const auto level = [&](int part) {
    return track.of([&](Index point) { return track.below(part, point) / (classes ? 1 : track.answers.total[point]); });
  };
  for (int part = 0; part < 3; ++part)
    plot.band(track.x, level(part), level(part + 1), {cause_colours[part], cause_words[part]});
  return plot;
}

void mark_training_range(io::Plot& plot, const Slice& slice) {
  bool labelled = false;
  for (std::size_t i = 1; i < slice.x.size(); ++i) {
    if (slice.answers.advice[i].outside == slice.answers.advice[i - 1].outside) continue;
    const double edge = (slice.x[i - 1] + slice.x[i]) / 2;
    plot.line({edge, edge}, {-1e300, 1e300}, {"#888", std::exchange(labelled, true) ? "" : "training range"}, true);
  }
}

io::Plot class_probabilities(const io::Axis& across, const Track& track, const io::Variable& target) {
  constexpr std::size_t most_lines = 6;
  const auto chances = [&](Index c) {
    return track.of([&](Index point) { return track.answers.means[point * track.answers.width + c]; });
  };
  std::vector<std::pair<double, Index>> peaks;
  peaks.reserve(track.answers.width);
  for (Index c = 0; c < track.answers.width; ++c) peaks.emplace_back(-std::ranges::max(chances(c)), c);
  std::sort(peaks.begin(), peaks.end());
  peaks.resize(std::min(peaks.size(), most_lines));
  std::sort(peaks.begin(), peaks.end(), [](auto a, auto b) { return a.second < b.second; });
  io::Plot plot(across, {"probability", -0.02, 1.02}, 180);
  for (std::size_t i = 0; i < peaks.size(); ++i)
    plot.line(track.x, chances(peaks[i].second), {io::series_colour(i), target.levels[peaks[i].second]});
  return plot;
}

io::Plot banded_prediction(const io::Axis& across, const Track& track, const Findings& findings, const Slice& slice) {
  io::Plot plot(across, target_axis(findings.models[0].target.name, track, slice.data_y), 300);
  draw_bands(plot, track);
  if (slice.alone) plot.dots(slice.data_x, slice.data_y, {"#222", "data"}, 1.7);
  const std::vector<std::string>& names = findings.comparison.set.names;
  for (std::size_t model = 0; model < names.size() && names.size() > 1; ++model) {
    const Values own = track.of([&](Index point) { return slice.answers.own_means[model * slice.x.size() + point]; });
    plot.line(track.x, own, {io::series_colour(model), names[model]}, true);
  }
  return plot;
}

}  // namespace

std::array<std::string, 2> slice_plots(const Findings& findings, const Slice& slice) {
  const io::Variable& target = findings.models[0].target;
  const bool classes = !target.levels.empty();
  Track track{slice.answers, std::vector<Index>(slice.x.size()), slice.x};
  std::iota(track.points.begin(), track.points.end(), 0);
  const io::Axis across{slice.input, slice.x.front(), slice.x.back()};
  io::Plot prediction =
      classes ? class_probabilities(across, track, target) : banded_prediction(across, track, findings, slice);
  io::Plot parts = stacked_parts(across, track, classes, 110);
  mark_training_range(prediction, slice);
  mark_training_range(parts, slice);
  return {prediction.svg(), parts.svg()};
}

std::string points_plot(const Findings& findings, Index count) {
  const Answers& answers = findings.answers;
  const bool classes = !findings.models[0].target.levels.empty();
  const Values& key = classes ? answers.total : answers.means;
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return key[a] < key[b]; });
  // Each point is a step of its own, so that no line suggests values between them.
  Track track{answers, {}, {}};
  for (Index rank = 0; rank < 2 * count; ++rank) {
    track.points.push_back(order[rank / 2]);
    track.x.push_back(std::ceil(static_cast<double>(rank) / 2) + 0.5);
  }
  const io::Axis across{classes ? "points, from the surest" : "points, from the lowest prediction", 0.5,
                        track.x.back()};
  if (classes) return stacked_parts(across, track, true, 180).svg();
  io::Plot plot(across, target_axis(findings.models[0].target.name, track, {}));
  draw_bands(plot, track);
  return plot.svg();
}

std::string headline_plot(const Findings& findings) {
  return findings.slices.empty() ? points_plot(findings, std::min(findings.points.size(), most_points_shown))
                                 : slice_plots(findings, findings.slices[0])[0];
}

}  // namespace incerta::cli
