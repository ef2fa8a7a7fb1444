#include "host/cli/uncertainty/draw_flags.hpp"

namespace incerta::cli {
namespace {

struct SelectFlags {
  std::string path;
  DrawFlags draws;
  std::optional<Index> count;
  bool independent = false;
};

Exit run_select(const SelectFlags& flags, const CommonFlags& common) {
  if (!flags.draws.are_classes() && io::NpyFile(flags.path).shape().size() >= 3)
    refuse_usage("say what the draws hold: --logits or --probabilities");
  Run run(common);
  Context& ctx = run.context();
  io::DrawFiles files(flags.path, flags.draws.format(), run.reading());
  constexpr Index default_count = 10;
  constexpr Index picks_shown = 20;
  const SelectOptions options{flags.count.value_or(std::min(default_count, files.points())), !flags.independent};
  const std::vector<Pick> picks = io::select_points(ctx, files, options);

  run.enter(Phase::write);
  const char* score = flags.draws.are_classes() ? "mutual information" : "epistemic variance";
  run.summary = {{"draws", files.draws()}, {"points", files.points()}, {"score", score}, {"picks", Json::array()}};
  run.say("The {} of {} points most worth labelling, by {}, on {}", picks.size(), files.points(), score,
          ctx.description());
  run.say("{:>10} {:>12} {:>12}", "point", "score", "gain");
  for (const Pick& pick : picks) {
    run.summary["picks"].push_back({{"point", pick.point}, {"score", pick.score}, {"gain", pick.gain}});
    if (&pick - picks.data() < picks_shown) run.say("{:>10} {:>12.5g} {:>12.5g}", pick.point, pick.score, pick.gain);
  }
  if (io::TableWriter* table = run.table()) {
    table->start({{"point", io::Column::Holds::whole_numbers}, {"score"}, {"gain"}}, std::ssize(picks));
    table->add(std::ssize(picks), [&](Index row, io::Cells& cells) {
      cells << static_cast<std::uint64_t>(picks[row].point) << picks[row].score << picks[row].gain;
    });
  }
  run.finish();
  return Exit::success;
}

}  // namespace

Command select_command() {
  const auto flags = std::make_shared<SelectFlags>();
  const std::vector<Flag> own{
      {"DRAWS", InputPath{&flags->path}, ".npy of [draws, points, classes], or of means [draws, points]"},
      {"--count", &flags->count, "How many points to pick (default 10)"},
      {"--independent", &flags->independent, "Take the highest scores, even of near-duplicates"}};
  return {.name = "select",
          .help = "Pick the next points to label",
          .writes = Writes::table,
          .flags = joined({own, flags->draws.for_classes()}),
          .run = [flags](const CommonFlags& common) { return run_select(*flags, common); },
          .reads = Reads::no_text};
}

}  // namespace incerta::cli
