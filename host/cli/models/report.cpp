#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <memory>

#include "host/cli/models/report_plots.hpp"
#include "host/cli/models/training.hpp"

namespace incerta::cli {
namespace {

struct ReportFlags {
  TableFlags table;
  TargetFlags target;
  std::string points;
  std::vector<std::string> models;
  bool held_out = false;
  WeightingFlags weighting;
  std::string weights;
  std::string plot;
  FitOptions options;
};

struct Contest {
  std::vector<std::string> names;
  Trial whole;
  std::optional<Cases> asked{};
};

// The rows that the summary counts stay those of DATA.
std::optional<Cases> read_points(Run& run, const ReportFlags& flags, const Models& models) {
  if (flags.points.empty()) return std::nullopt;
  const nlohmann::ordered_json summary = run.summary;
  Cases points =
      read_cases(run, open_cases(run, flags.points, models), models, flags.table.missing.value(), Targets::ignored);
  run.summary = summary;
  return points;
}

Contest fit_usual_models(Run& run, const ReportFlags& flags, const FitOptions& options) {
  const TrainingSet data = read_training_set(run, flags.table, flags.target);
  const Index classes = std::ssize(data.target.levels);
  using Entries = std::vector<std::pair<std::string, NetworkSpec>>;
  const Entries entries =
      classes > 0 ? Entries{{"logistic", {.hidden = {}, .likelihood = Likelihood::classes, .classes = classes}},
                            {"tanh net", {.likelihood = Likelihood::classes, .classes = classes}},
                            {"relu net",
                             {.activation = Activation::relu, .likelihood = Likelihood::classes, .classes = classes}}}
                  : Entries{{"linear", {.hidden = {}, .likelihood = Likelihood::constant_noise}},
                            {"net, constant noise", {.likelihood = Likelihood::constant_noise}},
                            {"net, varying noise", {}}};
  // A fault in the points should not wait for the fits.
  Contest contest{{}, {}, read_points(run, flags, Models(entries.size(), {{}, data.predictors, data.target}))};
  for (const auto& [name, spec] : entries) {
    contest.names.push_back(name);
    contest.whole.models.push_back(fit_model(run, data, spec, options));
  }
  contest.whole.cases = {data.rows, std::vector(entries.size(), data.inputs), data.targets,
                         std::vector<bool>(data.rows.size())};
  return contest;
}

Contest open_given_models(Run& run, const ReportFlags& flags) {
  Contest contest{flags.models, {read_models(run, flags.models), {}, flags.held_out}};
  const Models& models = contest.whole.models;
  if (!flags.target.name.empty() && io::folded(flags.target.name) != io::folded(models[0].target.name))
    io::refuse("--target", "is {}, but the models predict {}", io::shown(flags.target.name),
               io::shown(models[0].target.name));
  contest.whole.cases = read_cases(run, open_cases(run, flags.table.path, models), models, flags.table.missing.value(),
                                   Targets::required);
  require_fair_trial(models, flags.models, contest.whole.cases, flags.table.path, flags.held_out);
  contest.asked = read_points(run, flags, models);
  return contest;
}

// Importance sampling can leave a row out only from NUTS's draws, and only if the row does not move them far.
bool needs_refits(const Models& models, const std::vector<Standing>& standings) {
  return std::ranges::any_of(models, [](const FitResult& fit) { return fit.method != Method::nuts; }) ||
         std::ranges::any_of(standings, [](const Standing& one) { return 10 * one.sums.unreliable > one.sums.points; });
}

void measure_distances(Findings& findings) {
  const std::vector<double>& weights = findings.comparison.set.weights;
  const auto heaviest = std::max_element(weights.begin(), weights.end());
  if (*heaviest < 0.9 || weights.size() == 1) return;
  findings.leader = heaviest - weights.begin();
  const Answers& answers = findings.answers;
  const bool classes = !findings.models[0].target.levels.empty();
  const std::size_t size = answers.means.size();
  for (std::size_t model = 0; model < weights.size(); ++model) {
    double sum = 0;
    for (std::size_t at = 0; at < size; ++at) {
      const double gap = answers.own_means[model * size + at] - answers.own_means[*findings.leader * size + at];
      sum += classes ? std::fabs(gap) / 2 : gap * gap / answers.total[at];
    }
    const double mean = sum / static_cast<double>(findings.points.size());
    findings.distances.push_back(classes ? mean : std::sqrt(mean));
  }
}

void add_notes(const nlohmann::ordered_json& summary, Findings& findings) {
  if (const auto aside = summary.value("set_aside", std::vector<std::string>()); !aside.empty())
    findings.notes.push_back(fmt::format("These columns were set aside: {}.", fmt::join(aside, ", ")));
  if (const Index rows = summary.at("dropped"); rows > 0)
    findings.notes.push_back(fmt::format("{} row(s) were dropped for a missing value.", rows));
  if (const Index cells = summary.at("imputed"); cells > 0)
    findings.notes.push_back(fmt::format("{} missing value(s) were imputed.", cells));
  const double correction = findings.calibration.correction;
  if (correction < 2.0 / 3)
    findings.notes.emplace_back(
        "The models do better on unseen rows than they claim, so the noise is overstated. More rows or a looser prior "
        "may sharpen them.");
  if (correction > 1.5)
    findings.notes.emplace_back(
        "The models do worse on unseen rows than they claim, so the uncertainty is understated.");
}

std::string file_name(const std::string& path) { return std::filesystem::path(path).filename(); }

Findings investigate(Run& run, const ReportFlags& flags) {
  FitOptions options = flags.options;
  options.seed = static_cast<std::uint64_t>(flags.weighting.seed);
  const bool fitting = flags.models.empty();
  const auto [names, whole, asked] = fitting ? fit_usual_models(run, flags, options) : open_given_models(run, flags);

  std::vector<Trial> trials{whole};
  std::vector<Standing> standings = standings_in(run, trials);
  if (fitting && needs_refits(whole.models, standings)) {
    run.notice("rows cannot be left out reliably from these fits, so they are repeated with some rows held out");
    trials = held_out_trials(run, whole.models, whole.cases, options);
    standings = standings_in(run, trials);
  }
  Comparison comparison = compare_standings(run, std::move(standings), names, whole.cases.rows, flags.weighting);
  WeighedModels& set = comparison.set;
  caution_unconverged(whole.models, set);
  if (flags.weighting.value() == Weighting::bma)
    weigh_fits_by_evidence(run, whole.models, whole.cases, flags.weighting.seed, comparison);
  if (!flags.weights.empty()) {
    const WeighedModels given = read_model_weights(run, flags.weights, names);
    set.reweigh(given);
    for (std::size_t i = 0; i < names.size(); ++i) set.add_caution(i, given.cautions[i]);
  }

  Cases points = asked ? *asked : whole.cases.thinned(200);
  points.targets.clear();
  const std::string points_from = asked                                ? file_name(flags.points)
                                  : points.size() < whole.cases.size() ? "a sample of the table's rows"
                                                                       : "the table's rows";
  const Shares influences = influences_on(run, whole.models, set, whole.cases);
  Findings findings{file_name(flags.table.path),
                    whole.models,
                    comparison,
                    trials[0].held_out ? "held-out rows" : "rows left out in turn",
                    calibrate_mixture(run, trials, set.weights),
                    points_from,
                    points,
                    answer(run, whole.models, set, points),
                    influences,
                    make_slices(run, whole.models, set, whole.cases, points, influences)};
  measure_distances(findings);
  add_notes(run.summary, findings);
  return findings;
}

void summarize_findings(Run& run, const Findings& findings) {
  const Answers& answers = findings.answers;
  const io::Variable& target = findings.models[0].target;
  run.summary["target"] = target.name;
  if (!target.levels.empty()) run.summary["classes"] = target.levels;
  run.say("{} from {} rows, on {}", io::shown(target.name), run.summary["rows"].get<Index>(),
          run.context().description());
  findings.comparison.summarize(run);
  for (const auto& [name, share] : findings.influences) run.summary["relevance"][name] = share;
  run.summary["notes"] = findings.notes;
  if (findings.leader) run.summary["distances_from_leader"] = findings.distances;
  for (const io::StoredModel& model : findings.models) {
    run.summary["diagnostics"].push_back({{"method", io::method_words[static_cast<int>(model.method)]},
                                          {"draws", model.posterior.draws()},
                                          {"converged", model.converged},
                                          {"r_hat", model.r_hat},
                                          {"bulk_ess", model.bulk_ess},
                                          {"tail_ess", model.tail_ess},
                                          {"divergences", model.divergences}});
  }
  run.say("On {}: {}", findings.trial, findings.calibration.scores);
  for (const std::string& note : findings.notes) run.say("{}", io::printable(note));
  if (const Index sure = std::ranges::count(answers.advice, true, &Advice::nearly_certain); sure > 0)
    run.say("At {} of {} points: {}", sure, answers.advice.size(), Advice{.nearly_certain = true}.text());
  for (const Cause cause : {Cause::noise, Cause::ignorance, Cause::disagreement}) {
    if (const Index count = answers.troubled_by(cause); count > 0)
      run.say("At {} of {} points: {}", count, answers.advice.size(), Advice{cause}.text());
  }
  if (const Index outside = std::ranges::count(answers.advice, true, &Advice::outside); outside > 0)
    run.say("{} of them are outside the training range, where the noise estimate is itself a guess.", outside);
}

void summarize_points(Run& run, const Findings& findings) {
  const Answers& answers = findings.answers;
  const std::vector<std::string>& classes = findings.models[0].target.levels;
  nlohmann::ordered_json& points = run.summary["points"];
  for (Index point = 0; point < findings.points.size(); ++point) {
    nlohmann::ordered_json one{{"row", findings.points.rows[point] + 1}};
    if (!classes.empty()) one["class"] = classes[answers.likeliest(point)];
    one[classes.empty() ? "mean" : "probability"] = answers.mean(point);
    const Advice& advice = answers.advice[point];
    one.update({{"total", answers.total[point]},
                {"aleatoric", answers.aleatoric[point]},
                {"epistemic", answers.epistemic[point]},
                {"disagreement", answers.disagreement[point]},
                {"unweighted_disagreement", answers.unweighted_disagreement[point]},
                {"outside", advice.outside},
                {"cause", cause_words[static_cast<int>(advice.cause)]},
                {"advice", advice.text()}});
    points.push_back(std::move(one));
  }
}

Exit run_report(const ReportFlags& flags, CommonFlags common) {
  if (flags.target.name.empty() && flags.models.empty()) throw UsageError("say which column to predict, with --target");
  if (!flags.models.empty() &&
      (!flags.table.names().empty() || !flags.table.categories.empty() || !flags.target.task.empty()))
    throw UsageError("--model brings its own columns and task");
  if (flags.held_out && flags.weighting.value() == Weighting::bma)
    throw UsageError("--weighting bma needs the table that the models were fitted to");
  OutputFile page(std::exchange(common.output, ""));
  std::optional<OutputFile> plot;
  if (!flags.plot.empty()) plot.emplace(flags.plot);
  Run run(common);
  run.summary = nlohmann::json::object();
  const Findings findings = investigate(run, flags);

  run.enter(Phase::write);
  page.write(report_page(findings));
  if (plot) plot->write(headline_plot(findings)), plot->commit();
  page.commit();
  summarize_findings(run, findings);
  bool converged = true;
  for (std::size_t i = 0; i < findings.models.size(); ++i)
    converged =
        converged && (findings.models[i].converged || findings.comparison.set.weights[i] < least_weight_that_counts);
  run.summary["converged"] = converged;
  if (common.json) summarize_points(run, findings);
  if (!converged) run.notice("a model that has weight has not converged. The report is written, and says which");
  run.finish();
  return converged ? Exit::success : Exit::not_converged;
}

}  // namespace

Command report_command() {
  const auto flags = std::make_shared<ReportFlags>();
  Flag weights = model_weights_flag(flags->weights);
  weights.help = "The models' weights instead: numbers such as 0.7,0.3, or a table from `compare -o`";
  weights.excludes = "--weighting";
  weights.needs = "--model";
  const std::vector<Flag> own{
      flags->table.categories_flag(),
      {"--at", InputPath{&flags->points}, "A table of the points to advise on (default: up to 200 rows of DATA)"},
      {"--model", InputPaths{&flags->models}, "A file from `fit`, instead of the usual set; repeat it for each model"},
      {"--held-out", &flags->held_out, "Those models never saw DATA's rows", "", "--model"},
      weights,
      {"--plot", OutputPath{&flags->plot}, "Also write the page's first plot as SVG"},
      {"--draws", &flags->options.draws, "Draws kept from each chain of each fit", "--model"},
      {"--warmup", &flags->options.warmup, "Draws of each chain that tune NUTS", "--model"},
      {"--max-depth", &flags->options.max_depth, "NUTS takes fewer than 2^N steps a draw", "--model"}};
  return {"report", "Write a page that says which uncertainty it is, and what to do", Writes::file,
          joined({flags->table.table(), flags->target.table(), flags->weighting.table(), own}),
          [flags](const CommonFlags& common) { return run_report(*flags, common); }};
}

}  // namespace incerta::cli
