#include <fmt/ranges.h>

#include <algorithm>
#include <memory>

#include "host/cli/models/cases.hpp"
#include "host/cli/uncertainty/split.hpp"
#include "host/io/table/loss_table.hpp"
#include "host/io/text/levels.hpp"
#include "incerta/decision.hpp"

namespace incerta::cli {
namespace {

struct DecideFlags {
  std::string path;
  std::string data;
  DrawFlags draws;
  GapFlags missing;
  std::string loss;
  std::optional<double> quantile;
};

const std::vector<std::string> value_names{"expected_loss", "value_of_information", "value_of_data"};

struct Valued {
  Array<double> loss, information, data;

  Valued(Context& ctx, Index points) : loss(ctx, {points}), information(ctx, {points}), data(ctx, {points}) {}
  [[nodiscard]] DecisionValues outputs() const { return {loss, information, data}; }
};

using UseTile = std::function<void(Range points, const DrawTile& tile)>;

// The draws to decide on: from files, or from a model and a table.
struct DrawSource {
  Index draws;
  Index points;
  /// 0 for numbers.
  Index classes;
  std::vector<std::string> class_names;
  Scores scores;
  std::function<void(const UseTile&)> for_each_tile;
  /// Each point's row in the table, if some may have been dropped.
  std::vector<Index> rows{};

  [[nodiscard]] std::vector<io::Column> leading(io::Column action) const {
    if (rows.empty()) return {std::move(action)};
    return {{"row", io::Column::Holds::whole_numbers}, std::move(action)};
  }
  io::Cells& lead(Index point, io::Cells& cells) const {
    return rows.empty() ? cells : cells << static_cast<std::uint64_t>(rows[point] + 1);
  }
};

DrawSource from_files(Run& run, const DecideFlags& flags) {
  if (io::is_model_file(flags.path)) throw UsageError("after a model, give the table of cases to decide");
  const auto files = std::make_shared<DrawFiles>(DrawFiles::open_one(run, flags.path, flags.draws, true));
  const auto for_each_tile = [&run, files](const UseTile& use) {
    for_each_run(run, files->points(), files->points_to_hold(), [&](Range points) {
      files->read(run, {0, files->draws()}, points, [&](const DrawTile& tile) { use(points, tile); });
    });
  };
  return {files->draws(),       files->points(), flags.draws.are_classes() ? files->classes() : 0,
          files->class_names(), files->scores(), for_each_tile};
}

DrawSource from_model(Run& run, const DecideFlags& flags) {
  const DrawFlags& given = flags.draws;
  if (given.logits || !given.variances.empty() || !given.log_variances.empty() || !given.weights.empty() ||
      !given.class_names.empty())
    throw UsageError("a model says what its draws are, so it takes none of the flags for files of draws");
  const auto models = std::make_shared<Models>(read_models(run, {flags.path}));
  const io::StoredModel& model = models->front();
  if (model.posterior.likelihood == Likelihood::mixture_density && io::folded(flags.loss) != "squared")
    io::refuse(flags.path, "has a mixture for its noise, of which only the mean is decided on; pass --loss squared");
  if (!model.converged) run.notice("the model's fit had not converged, so the value of data is approximate");
  const auto cases = std::make_shared<Cases>(
      read_cases(run, open_cases(run, flags.data, *models), *models, flags.missing.value(), Targets::ignored));
  const Index draws = model.posterior.draws();
  const Index classes = std::ssize(model.target.levels);
  const auto for_each_tile = [=, &run](const UseTile& use) {
    constexpr Index tile_values = Index{1} << 22;
    Context& ctx = run.context();
    const Index width = std::max<Index>(1, classes);
    run.enter(Phase::compute);
    for_each_run(run, cases->size(), ceil_div(tile_values, draws * width), [&](Range points) {
      const Array<double, 3> means(ctx, {draws, points.count, width});
      const auto variances = classes > 0 ? Array<double, 2>() : Array<double, 2>(ctx, {draws, points.count});
      predict(ctx, models->front().posterior,
              *OnDevice<2>(ctx, cases->inputs_of(0).slice(0, points.first, points.count)),
              {.draw_means = means, .draw_variances = variances});
      use(points, {means, {.mean = as_matrix(means), .variance = variances}, {}});
    });
  };
  return {draws,
          cases->size(),
          classes,
          model.target.levels,
          Scores::probabilities,
          for_each_tile,
          flags.missing.value() == io::Missing::drop ? cases->rows : std::vector<Index>()};
}

void decide_classes(Run& run, const DecideFlags& flags, const DrawSource& source) {
  if (flags.quantile) throw UsageError("--quantile is for --loss pinball");
  const io::LossTable table = io::read_loss_table(flags.loss, source.class_names,
                                                  flags.data.empty() ? run.reading() : run.reading().secondary());
  if (std::ssize(table.classes) != source.classes)
    io::refuse(flags.loss, "has {} classes, but {} has {}", table.classes.size(), flags.path, source.classes);
  run.summary["classes"] = table.classes;
  run.say("{}{}", io::class_order(table.classes),
          source.class_names.empty() ? ", by the order of the loss table's columns" : "");
  Context& ctx = run.context();
  const OnDevice<2> losses(ctx, view(table.losses, {std::ssize(table.actions), source.classes}));
  SplitReport report(run, value_names, source.points, source.leading(io::text_column("action", table.actions)));
  std::vector<Index> counts(table.actions.size());
  source.for_each_tile([&](Range points, const DrawTile& tile) {
    const Array<std::int32_t> actions(ctx, {points.count});
    const Valued values(ctx, points.count);
    decide(ctx, tile.classes, source.scores, *losses, actions, values.outputs(), {tile.weights});
    const std::vector<std::int32_t> chosen = download(ctx, actions);
    for (const Index action : chosen) ++counts[action];
    report.add({values.loss, values.information, values.data}, [&](Index point, io::Cells& cells) {
      source.lead(points.first + point, cells) << table.actions[chosen[point]];
    });
  });
  for (std::size_t action = 0; action < counts.size(); ++action) {
    run.summary["actions"].push_back({{"action", table.actions[action]}, {"points", counts[action]}});
    if (action < 20) run.say("{:>10}  {}", counts[action], io::printable(table.actions[action]));
  }
  report.summarize();
}

void decide_numbers(Run& run, const DecideFlags& flags, const DrawSource& source) {
  const std::vector<std::string> kinds{"squared", "absolute", "pinball"};
  const auto kind = std::find(kinds.begin(), kinds.end(), io::folded(flags.loss));
  if (kind == kinds.end())
    io::refuse("--loss", "for numbers it is {}, not {}", fmt::join(kinds, ", "), io::shown(flags.loss));
  if ((*kind == "pinball") != flags.quantile.has_value()) throw UsageError("--loss pinball and --quantile go together");
  const Loss loss{static_cast<Loss::Kind>(kind - kinds.begin()), flags.quantile.value_or(0.5)};
  Context& ctx = run.context();
  SplitReport report(run, value_names, source.points, source.leading({"action"}));
  source.for_each_tile([&](Range points, const DrawTile& tile) {
    const Array<double> actions(ctx, {points.count});
    const Valued values(ctx, points.count);
    decide(ctx, tile.forecast(), loss, actions, values.outputs());
    const std::vector<double> chosen = download(ctx, actions);
    report.add({values.loss, values.information, values.data},
               [&](Index point, io::Cells& cells) { source.lead(points.first + point, cells) << chosen[point]; });
    for (Index point = points.first; point < std::min<Index>(points.end(), 10); ++point)
      run.say("point {}: {:.7g}", point, chosen[point - points.first]);
  });
  report.summarize();
}

Exit run_decide(const DecideFlags& flags, const CommonFlags& common) {
  if (flags.loss.empty()) throw UsageError("say what a mistake costs, with --loss");
  Run run(common);
  run.summary = nlohmann::json::object();
  const DrawSource source = flags.data.empty() ? from_files(run, flags) : from_model(run, flags);
  run.summary["draws"] = source.draws;
  run.summary["points"] = source.points;
  run.say("The actions of least expected loss at {} points, on {}", source.points, run.context().description());
  (source.classes > 0 ? decide_classes : decide_numbers)(run, flags, source);
  run.finish();
  return Exit::success;
}

}  // namespace

Command decide_command() {
  const auto flags = std::make_shared<DecideFlags>();
  const std::vector<Flag> own{
      {"DRAWS", InputPath{&flags->path},
       ".npy of [draws, points, classes], or of means [draws, points]; or a file from `fit`"},
      {"DATA?", InputPath{&flags->data}, "After a file from `fit`: the table of cases"},
      flags->missing.flag(),
      {"--loss", InputPath{&flags->loss},
       "A table of each action's loss in each class; or squared, absolute or pinball"},
      {"--quantile", &flags->quantile, "For pinball: the cost of a unit too low, where one too high costs 1 less that"},
      flags->draws.for_weights()};
  return {"decide", "Choose the action of least expected loss", Writes::table,
          joined({own, flags->draws.for_classes(), flags->draws.for_numbers()}),
          [flags](const CommonFlags& common) { return run_decide(*flags, common); }};
}

}  // namespace incerta::cli
