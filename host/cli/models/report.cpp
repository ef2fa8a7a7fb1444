#include "incerta/io/report.hpp"
#include "host/cli/models/comparison_summary.hpp"
#include "host/cli/models/table_flags.hpp"

namespace incerta::cli {
namespace {

struct ReportFlags {
  TableFlags table;
  io::ReportSource source;
  WeightingFlags weighting;
  WeightsFlag weights;
  std::string plot;
  io::ReportOptions options;
};

Json calibration_json(const SetCalibration& calibration) {
  Json json = calibration.of_classes ? json_of(*calibration.of_classes) : json_of(calibration.of_numbers.value());
  json.update({{"points", calibration.points},
               {calibration.of_classes ? "temperature" : "variance_scale", calibration.correction},
               {"reliability", json_of(reliability_of(calibration))}});
  return json;
}

void summarize_report(Run& run, const io::Report& report, Index rows) {
  const SetPrediction& prediction = report.prediction;
  const io::Variable& target = report.models[0].target;
  run.summary["target"] = target.name;
  if (!target.levels.empty()) run.summary["classes"] = target.levels;
  run.say("{} from {} rows, on {}", io::shown(target.name), rows, run.context().description());
  summarize_comparison(run, report.comparison);
  run.summary["calibration"] = calibration_json(report.calibration);
  for (const auto& [name, share] : report.importance) run.summary["relevance"][name] = share;
  run.summary["notes"] = report.notes;
  if (report.leader) run.summary["distances_from_leader"] = report.distances;
  for (const io::StoredModel& model : report.models) {
    run.summary["diagnostics"].push_back({{"method", io::word_for(model.method, io::method_words)},
                                          {"draws", model.posterior.draws()},
                                          {"converged", model.converged},
                                          {"r_hat", model.r_hat},
                                          {"bulk_ess", model.bulk_ess},
                                          {"tail_ess", model.tail_ess},
                                          {"divergences", model.divergences}});
  }
  run.say("On {}: {}", report.scored_on(), io::describe_scores(report.calibration));
  for (const std::string& note : report.notes) run.say("{}", io::printable(note));
  if (const Index sure = prediction.points_nearly_certain(); sure > 0)
    run.say("At {} of {} points: {}", sure, prediction.advice.size(), Advice{.nearly_certain = true}.text());
  for (const Cause cause : {Cause::noise, Cause::ignorance, Cause::disagreement}) {
    if (const Index count = prediction.points_dominated_by(cause); count > 0)
      run.say("At {} of {} points: {}", count, prediction.advice.size(), Advice{cause}.text());
  }
  if (const Index outside = prediction.points_outside(); outside > 0)
    run.say("{} of them are outside the training range, where the noise estimate is itself a guess.", outside);
}

void summarize_points(Run& run, const io::Report& report) {
  const SetPrediction& prediction = report.prediction;
  const std::vector<std::string>& classes = report.models[0].target.levels;
  Json& points = run.summary["points"];
  for (Index point = 0; point < report.points.size(); ++point) {
    Json one{{"row", report.points.rows[point] + 1}};
    if (!classes.empty()) one["class"] = classes[prediction.likeliest(point)];
    one[classes.empty() ? "mean" : "probability"] = prediction.mean(point);
    const Advice& advice = prediction.advice[point];
    one.update({{"total", prediction.total[point]},
                {"aleatoric", prediction.aleatoric[point]},
                {"epistemic", prediction.epistemic[point]},
                {"disagreement", prediction.disagreement[point]},
                {"unweighted_disagreement", prediction.unweighted_disagreement[point]},
                {"outside", advice.outside},
                {"cause", io::word_for(advice.cause, io::cause_words)},
                {"advice", advice.text()}});
    points.push_back(std::move(one));
  }
}

Exit run_report(const ReportFlags& flags, CommonFlags common) {
  OutputFile page(std::exchange(common.output, ""));
  OptionalOutput plot(flags.plot);
  Run run(common);
  io::ReportSource source = flags.source;
  source.target = flags.table.target;
  source.encoding = flags.table.options();
  const io::ReportInput input = io::read_report_input(flags.table.path, source, run.reading());
  io::ReportOptions options = flags.options;
  options.weighting = flags.weighting.value().value_or(options.weighting);
  options.seed = flags.weighting.seed;
  options.progress = run.progress("fitting");
  if (!flags.weights.word.empty()) options.weights = flags.weights.value(input.names, run.reading());

  io::Report report;
  run.with_cpu_fallback("fit", io::report_job(input, options), [&] {
    run.enter(Phase::compute);
    report = io::make_report(run.context(), input, options);
  });

  run.enter(Phase::write);
  page.write(io::report_html(report));
  plot.save([&] { return io::report_svg(report); });
  page.commit();
  if (input.training) run.summary["set_aside"] = input.training->set_aside;
  summarize_rows(run, input.cases.size(), input.cases.gaps);
  summarize_report(run, report, input.cases.size());
  run.summary["converged"] = report.converged();
  if (common.json) summarize_points(run, report);
  if (report.used_k_fold)
    run.notice("rows cannot be left out reliably from these fits, so they were repeated with some rows held out");
  if (!report.converged())
    run.notice("a model that has weight has not converged. The report is written, and says which");
  run.finish();
  return report.converged() ? Exit::success : Exit::not_converged;
}

}  // namespace

Command report_command() {
  const auto flags = std::make_shared<ReportFlags>();
  Flag weights = flags->weights.flag();
  weights.help = "The models' weights instead: numbers such as 0.7,0.3, or a table from `compare -o`";
  weights.excludes = "--weighting";
  weights.needs = "--model";
  const std::vector<Flag> own{
      {"--at", InputPath{&flags->source.at}, "A table of the points to advise on (default: up to 200 rows of DATA)"},
      {"--model", InputPaths{&flags->source.models},
       "A file from `fit`, instead of the usual set; repeat it for each model"},
      {.name = "--held-out",
       .value = &flags->source.held_out,
       .help = "Those models never saw DATA's rows",
       .needs = "--model"},
      weights,
      {"--plot", OutputPath{&flags->plot}, "Also write the page's first plot as SVG"},
      {.name = "--draws",
       .value = &flags->options.draws,
       .help = "Draws kept from each chain of each fit",
       .excludes = "--model"},
      {.name = "--warmup",
       .value = &flags->options.warmup,
       .help = "Draws of each chain that tune NUTS",
       .excludes = "--model"},
      {.name = "--max-depth",
       .value = &flags->options.max_depth,
       .help = "NUTS takes fewer than 2^N steps a draw",
       .excludes = "--model"}};
  return {.name = "report",
          .help = "Write a page that says which uncertainty it is, and what to do",
          .writes = Writes::file,
          .flags = joined({flags->table.table_with_target(), flags->weighting.table(), own}),
          .run = [flags](const CommonFlags& common) { return run_report(*flags, common); }};
}

}  // namespace incerta::cli
