#include "host/cli/uncertainty/split.hpp"

#include <algorithm>

namespace incerta::cli {

SplitReport::SplitReport(Run& run, std::vector<std::string> parts, Index points, std::vector<io::Column> leading)
    : run_(run), parts_(std::move(parts)), statistics_(parts_.size()) {
  std::vector<io::Column> columns = std::move(leading);
  for (const std::string& part : parts_) columns.push_back({part});
  if (run.table() != nullptr) run.table()->start(columns, points);
}

void SplitReport::add(const std::vector<View<double>>& parts, const std::function<void(Index, io::Cells&)>& lead) {
  std::vector<std::vector<double>> columns;
  columns.reserve(parts.size());
  for (const View<double>& part : parts) columns.push_back(download(run_.context(), part));
  const Index count = parts[0].size();
  run_.enter(Phase::write);
  if (run_.table() != nullptr) {
    run_.table()->add(count, [&](Index point, io::Cells& cells) {
      if (lead) lead(point, cells);
      for (const std::vector<double>& column : columns) cells << column[point];
    });
  }
  for (std::size_t part = 0; part < columns.size(); ++part) {
    Statistics& statistics = statistics_[part];
    for (Index point = 0; point < count; ++point) {
      const double value = columns[part][point];
      statistics.sum += value;
      if (value > statistics.greatest) statistics = {statistics.sum, value, points_ + point};
    }
  }
  points_ += count;
}

void SplitReport::add(const ThreeWaySplit& split) {
  const std::vector<View<double>> all{split.total, split.aleatoric, split.epistemic, split.disagreement,
                                      split.unweighted_disagreement};
  add({all.end() - std::ssize(parts_), all.end()});
}

void SplitReport::summarize() {
  const std::size_t width = std::ranges::max(parts_, {}, &std::string::size).size();
  run_.say("{:<{}} {:>12} {:>12}  at point", "", width, "mean", "largest");
  for (std::size_t part = 0; part < parts_.size(); ++part) {
    const auto& [sum, greatest, greatest_at] = statistics_[part];
    const double mean = sum / static_cast<double>(points_);
    run_.summary[parts_[part]] = mean;
    run_.say("{:<{}} {:>12.6g} {:>12.6g}  {}", parts_[part], width, mean, greatest, greatest_at);
  }
}

std::vector<std::string> parts_of(const std::vector<DrawFiles>& models, bool noise_is_known) {
  const std::vector<std::string> all{"total", "aleatoric", "epistemic", "disagreement", "unweighted_disagreement"};
  return {all.begin() + (noise_is_known ? 0 : 2), all.end() - (models.size() > 1 ? 0 : 2)};
}

Index points_to_reduce(const std::vector<DrawFiles>& models) {
  Index points = std::max<Index>(1, (Index{1} << 22) / models[0].classes() / std::ssize(models));
  for (const DrawFiles& model : models) points = std::min(points, model.points_to_reduce());
  return points;
}

Index draws_of(const std::vector<DrawFiles>& models) {
  Index draws = 0;
  for (const DrawFiles& model : models) draws += model.draws();
  return draws;
}

}  // namespace incerta::cli
