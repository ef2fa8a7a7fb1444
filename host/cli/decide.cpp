#include <fmt/ranges.h>

#include <algorithm>
#include <memory>

#include "host/cli/split.hpp"
#include "host/io/encoding.hpp"
#include "host/io/loss_table.hpp"
#include "host/io/refuse.hpp"
#include "host/io/words.hpp"
#include "incerta/decision.hpp"

namespace incerta::cli {
namespace {

struct DecideFlags {
  std::string path;
  DrawFlags draws;
  std::string loss;
  std::optional<double> quantile;
};

const std::vector<std::string> value_names{"expected_loss", "value_of_information", "value_of_data"};

struct Valued {
  Array<double> loss, information, data;

  Valued(Context& ctx, Index points) : loss(ctx, {points}), information(ctx, {points}), data(ctx, {points}) {}
  [[nodiscard]] DecisionValues outputs() const { return {loss, information, data}; }
};

void decide_classes(Run& run, const DecideFlags& flags, DrawFiles& files) {
  if (flags.quantile) throw UsageError("--quantile is for --loss pinball");
  const io::LossTable table = io::read_loss_table(flags.loss, run.reading());
  if (std::ssize(table.classes) != files.classes()) {
    io::refuse(flags.loss, "has {} classes, but {} has {}", table.classes.size(), files.path(), files.classes());
  }
  run.summary["classes"] = table.classes;
  run.say("{}, by the order of the loss table's columns", io::class_order(table.classes));
  Context& ctx = run.context();
  const OnDevice<2> losses(ctx, view(table.losses, {std::ssize(table.actions), files.classes()}));
  SplitReport report(run, value_names, files.points(), io::text_column("action", table.actions));
  std::vector<Index> counts(table.actions.size());
  for_each_run(run, files.points(), files.points_to_hold(), [&](Range points) {
    const Array<std::int32_t> actions(ctx, {points.count});
    const Valued values(ctx, points.count);
    files.read(run, {0, files.draws()}, points, [&](const DrawTile& tile) {
      decide(ctx, tile.classes, files.scores(), *losses, actions, values.outputs(), {tile.weights});
    });
    const std::vector<std::int32_t> chosen = download(ctx, actions);
    for (const Index action : chosen) ++counts[action];
    report.add({values.loss, values.information, values.data},
               [&](Index point, io::Cells& cells) { cells << table.actions[chosen[point]]; });
  });
  for (std::size_t action = 0; action < counts.size(); ++action) {
    run.summary["actions"].push_back({{"action", table.actions[action]}, {"points", counts[action]}});
    if (action < 20) run.say("{:>10}  {}", counts[action], io::printable(table.actions[action]));
  }
  report.summarize();
}

void decide_numbers(Run& run, const DecideFlags& flags, DrawFiles& files) {
  const std::vector<std::string> kinds{"squared", "absolute", "pinball"};
  const auto kind = std::find(kinds.begin(), kinds.end(), io::folded(flags.loss));
  if (kind == kinds.end())
    io::refuse("--loss", "for numbers it is {}, not {}", fmt::join(kinds, ", "), io::shown(flags.loss));
  if ((*kind == "pinball") != flags.quantile.has_value()) throw UsageError("--loss pinball and --quantile go together");
  const Loss loss{static_cast<Loss::Kind>(kind - kinds.begin()), flags.quantile.value_or(0.5)};
  Context& ctx = run.context();
  SplitReport report(run, value_names, files.points(), io::Column{"action"});
  for_each_run(run, files.points(), files.points_to_hold(), [&](Range points) {
    const Array<double> actions(ctx, {points.count});
    const Valued values(ctx, points.count);
    files.read(run, {0, files.draws()}, points,
               [&](const DrawTile& tile) { decide(ctx, tile.forecast(), loss, actions, values.outputs()); });
    const std::vector<double> chosen = download(ctx, actions);
    report.add({values.loss, values.information, values.data},
               [&](Index point, io::Cells& cells) { cells << chosen[point]; });
    for (Index point = points.first; point < std::min<Index>(points.end(), 10); ++point)
      run.say("point {}: {:.7g}", point, chosen[point - points.first]);
  });
  report.summarize();
}

Exit run_decide(const DecideFlags& flags, const CommonFlags& common) {
  if (flags.loss.empty()) throw UsageError("say what a mistake costs, with --loss");
  Run run(common);
  DrawFiles files = DrawFiles::open_one(flags.path, flags.draws, true);
  run.summary = {{"draws", files.draws()}, {"points", files.points()}};
  run.say("The actions of least expected loss at {} points, on {}", files.points(), run.context().description());
  (flags.draws.are_classes() ? decide_classes : decide_numbers)(run, flags, files);
  run.finish();
  return Exit::success;
}

}  // namespace

Command decide_command() {
  const auto flags = std::make_shared<DecideFlags>();
  const std::vector<Flag> own{
      {"DRAWS", InputPath{&flags->path}, ".npy of [draws, points, classes], or of means [draws, points]"},
      {"--loss", InputPath{&flags->loss},
       "A table of each action's loss in each class; or squared, absolute or pinball"},
      {"--quantile", &flags->quantile, "For pinball: the cost of a unit too low, where one too high costs 1 less that"},
      flags->draws.for_weights()};
  return {"decide", "Choose the action of least expected loss", Writes::table,
          joined({own, flags->draws.for_classes(), flags->draws.for_numbers()}),
          [flags](const CommonFlags& common) { return run_decide(*flags, common); }};
}

}  // namespace incerta::cli
