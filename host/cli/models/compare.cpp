#include "host/cli/framework/shared_flags.hpp"
#include "host/cli/framework/summaries.hpp"
#include "host/cli/models/comparison_summary.hpp"

namespace incerta::cli {
namespace {

struct CompareFlags {
  std::vector<std::string> paths;
  std::string data;
  bool held_out = false;
  WeightingFlags weighting;
  std::string log_evidence;
  MissingFlag missing;
};

io::CompareOptions options_of(const CompareFlags& flags) {
  io::CompareOptions options{
      .held_out = flags.held_out, .weighting = flags.weighting.value(), .seed = flags.weighting.seed};
  for (const std::string& word : io::split_at_commas({flags.log_evidence})) {
    const std::optional<double> value = io::parse_real(word);
    if (!value) refuse_value("--log-evidence", io::shown(word) + " is not a number");
    options.log_evidence.push_back(*value);
  }
  return options;
}

io::ModelComparison compare_stored_models(Run& run, const CompareFlags& flags, const io::CompareOptions& options) {
  const io::Models models = io::load_models(flags.paths, run.reading().format.encoding);
  const io::TableCases cases =
      io::read_cases(flags.data, models, {flags.missing.value(), io::Targets::required}, run.reading());
  summarize_rows(run, cases.size(), cases.gaps);
  io::ModelComparison result;
  run.with_cpu_fallback(
      "evidence", options.estimates_evidence() ? io::evidence_job(models, cases) : Job{JobKind::reduction, 0}, [&] {
        run.enter(Phase::compute);
        result = io::compare_fits(run.context(), flags.paths, models, cases, options);
      });
  return result;
}

void show_comparison(Run& run, const io::ModelComparison& result) {
  const io::WeighedModels& set = result.set;
  const std::vector<Metric> metrics = metrics_of(result);
  run.say("{} models, judged on {} {} observations, on {}", set.names.size(), result.observations(),
          result.held_out() ? "held-out" : "left-out", run.context().description());
  const auto width = [](const Metric& metric) {
    return std::max<std::size_t>(metric.heading == "se" ? 6 : 9, metric.heading.size()) + 1;
  };
  std::string line;
  for (const Metric& metric : metrics) line += fmt::format(" {:>{}}", metric.heading, width(metric));
  run.say("{}  model", line);
  for (std::size_t model = 0; model < set.names.size(); ++model) {
    line.clear();
    for (const Metric& metric : metrics) line += fmt::format(" {:>{}.2f}", metric.values[model], width(metric));
    run.say("{}  {}{}", line, io::printable(set.names[model]), set.cautions[model].empty() ? "" : " (see caution)");
  }
  summarize_comparison(run, result);

  io::TableWriter* table = run.table();
  if (table == nullptr) return;
  std::vector<io::Column> columns{
      io::text_column("model", set.names), {"weight"}, io::text_column("weighting", io::weighting_words)};
  for (const Metric& metric : metrics) columns.push_back({metric.key});
  columns.push_back(io::text_column("caution", set.cautions));
  table->start(columns, std::ssize(set.names));
  table->add(std::ssize(set.names), [&](Index model, io::Cells& cells) {
    cells << set.names[model] << set.weights[model] << io::word_for(set.weighting, io::weighting_words);
    for (const Metric& metric : metrics) cells << metric.values[model];
    cells << set.cautions[model];
  });
}

Exit run_compare(const CompareFlags& flags, const CommonFlags& common) {
  io::CompareOptions options = options_of(flags);
  if (flags.data.empty() && std::ranges::any_of(flags.paths, io::is_model_file))
    refuse_usage("to compare fitted models, give their table with --data");
  Run run(common);
  options.progress = run.progress("scoring");
  const io::ModelComparison result =
      flags.data.empty() ? io::compare_likelihood_files(run.context(), flags.paths, options, run.reading())
                         : compare_stored_models(run, flags, options);
  run.enter(Phase::write);
  show_comparison(run, result);
  run.summary["reliable"] = result.reliable;
  if (!result.reliable) run.notice("the weights are not reliable; each model's caution says why");
  run.finish();
  return result.reliable ? Exit::success : Exit::not_converged;
}

}  // namespace

Command compare_command() {
  const auto flags = std::make_shared<CompareFlags>();
  const std::vector<Flag> own{
      {"MODELS", InputPaths{&flags->paths},
       "For each, .npy of log likelihoods [draws, observations]; or a file from `fit`"},
      {"--data", InputPath{&flags->data}, "For files from `fit`: the table that they were fitted to"},
      {"--held-out", &flags->held_out, "The observations took no part in the fits, so none need be left out"},
      {"--log-evidence", &flags->log_evidence, "Log marginal likelihoods between commas, to weigh the models by bma"},
      flags->missing.flag()};
  return {.name = "compare",
          .help = "Score models by cross-validation, and weigh them",
          .writes = Writes::table,
          .flags = joined({own, flags->weighting.table()}),
          .run = [flags](const CommonFlags& common) { return run_compare(*flags, common); }};
}

}  // namespace incerta::cli
