#include "incerta/io/report.hpp"

#include <algorithm>
#include <filesystem>

#include "host/core/tiles.hpp"
#include "host/io/file/words.hpp"
#include "host/report/responses.hpp"
#include "host/tabular/comparison.hpp"

namespace incerta::io {
namespace {

constexpr Index default_points = 200;

// Adds the usual models, with their encoding and their specs but no fit.
void add_usual_models(const EncodedTable& data, ReportInput& input) {
  const auto add = [&](const char* name, const NetworkSpec& spec) {
    input.names.emplace_back(name);
    StoredModel& model = input.models.emplace_back();
    model.predictors = data.predictors;
    model.target = data.target;
    model.spec = spec;
  };
  if (data.target.levels.empty()) {
    add("linear", {.hidden = {}, .likelihood = Likelihood::constant_noise});
    add("net, constant noise", {.likelihood = Likelihood::constant_noise});
    add("net, varying noise", {});
  } else {
    add("logistic", {.hidden = {}});
    add("tanh net", {});
    add("relu net", {.activation = Activation::relu});
  }
}

FitOptions fit_options_of(const ReportOptions& options) {
  return {.draws = options.draws, .warmup = options.warmup, .max_depth = options.max_depth, .seed = options.seed};
}

Models fit_each(Context& ctx, const ReportInput& input, const ReportOptions& options) {
  Models fitted;
  for (const StoredModel& model : input.models) {
    FitOptions own = fit_options_of(options);
    own.progress = progress_of_part(options.progress, std::ssize(fitted), std::ssize(input.models));
    fitted.push_back(fit_model(ctx, *input.training, model.spec, own));
    if (fitted.back().stopped_by == Stop::progress) refuse_to_go_on();
  }
  return fitted;
}

// Importance sampling can leave a row out only from the posterior's own draws, and only if the row does not move them
// far.
bool needs_k_fold(const Models& models, const std::vector<CrossValidationScore>& scores) {
  return std::ranges::any_of(models, [](const FitResult& fit) { return !fit.is_sampled(); }) ||
         std::ranges::any_of(scores, &CrossValidationScore::has_many_unreliable_points);
}

// A large table needs only one fold, and a small one several.
std::vector<Fold> refit_in_folds(Context& ctx, const Models& models, const Cases& cases, const ReportOptions& options) {
  std::vector<FitPlan> plans;
  for (const StoredModel& model : models) {
    plans.push_back({model.spec, fit_options_of(options)});
    plans.back().options.method = model.method;
  }
  return k_fold(ctx, plans, cases, {.enough_points = 100, .seed = options.seed, .progress = options.progress});
}

std::vector<std::string> notes_on(const ReportInput& input, const SetCalibration& calibration) {
  std::vector<std::string> notes;
  if (input.training && !input.training->set_aside.empty())
    notes.push_back(fmt::format("These columns were set aside: {}.", fmt::join(input.training->set_aside, ", ")));
  const GapCounts& gaps = input.cases.gaps;
  if (gaps.dropped_rows > 0)
    notes.push_back(fmt::format("{} row(s) were dropped for a missing value.", gaps.dropped_rows));
  if (gaps.imputed_cells > 0) notes.push_back(fmt::format("{} missing value(s) were imputed.", gaps.imputed_cells));
  constexpr double notable_correction = 1.5;
  if (calibration.correction < 1 / notable_correction) {
    notes.emplace_back(
        "The models do better on unseen rows than they claim, so the noise is overstated. More rows or a looser prior "
        "may sharpen them.");
  }
  if (calibration.correction > notable_correction)
    notes.emplace_back("The models do worse on unseen rows than they claim, so the uncertainty is understated.");
  return notes;
}

std::string file_name(const std::string& path) { return std::filesystem::path(path).filename(); }

// Sets the comparison and the calibration.
void weigh_and_calibrate(Context& ctx, const ReportInput& input, const ReportOptions& options, Report& report) {
  std::vector<Fold> folds(1, {.posteriors = {}, .cases = input.cases, .held_out = input.held_out});
  for (const StoredModel& model : report.models) folds[0].posteriors.push_back(model.posterior);
  std::vector<CrossValidationScore> scores = score_folds(ctx, folds);
  report.used_k_fold = input.training && needs_k_fold(report.models, scores);
  if (report.used_k_fold) {
    folds = refit_in_folds(ctx, report.models, input.cases, options);
    scores = score_folds(ctx, folds);
  }

  const CompareOptions comparing{.weighting = options.weighting, .seed = options.seed, .progress = options.progress};
  report.comparison = compare_scores(ctx, input.names, std::move(scores), input.cases.rows, comparing);
  WeighedModels& set = report.comparison.set;
  set.caution_unconverged(report.models);
  if (comparing.estimates_evidence())
    weigh_by_estimated_evidence(ctx, report.models, input.cases, comparing, report.comparison);
  if (const std::optional<WeighedModels>& given = options.weights) {
    set.reweigh({input.names, weigh_as_given(input.names, given->weights).weights, given->weighting});
    for (std::size_t i = 0; i < given->cautions.size(); ++i) set.add_caution(i, given->cautions[i]);
  }
  report.calibration = calibrate_set(ctx, folds, set.weights);
}

}  // namespace

bool Report::converged() const {
  for (std::size_t i = 0; i < models.size(); ++i) {
    if (!models[i].converged && comparison.set.weights[i] >= least_weight_that_counts) return false;
  }
  return true;
}

std::string Report::scored_on() const { return comparison.held_out() ? "held-out rows" : "rows left out in turn"; }

ReportInput report_input(EncodedTable training) {
  ReportInput input;
  const EncodedTable& data = input.training.emplace(std::move(training));
  add_usual_models(data, input);
  static_cast<Cases&>(input.cases) = {.rows = data.rows, .inputs = {data.inputs}, .targets = data.targets};
  input.cases.path = data.path;
  input.cases.gaps = data.gaps;
  input.cases.encodings = {data.predictors};
  return input;
}

ReportInput read_report_input(const std::string& path, const ReportSource& source, const ReadOptions& reading) {
  const EncodeOptions& encoding = source.encoding;
  ReportInput input;
  if (source.models.empty()) {
    if (source.target.empty()) refuse_usage("say which column to predict, with [[target]]");
    if (source.held_out) refuse_usage("[[held_out]] is for given [[models]]");
    input = report_input(read_training_set(path, source.target, encoding, reading));
  } else {
    if (!encoding.features.empty() || !encoding.ignore.empty() || !encoding.categories.empty() ||
        encoding.task != Task::automatic)
      refuse_usage("[[models]] brings its own columns and task");
    input.names = source.models;
    input.models = load_models(source.models, reading.format.encoding);
    input.held_out = source.held_out;
    const std::string& target = input.models[0].target.name;
    if (!source.target.empty() && folded(source.target) != folded(target))
      refuse_option("target", "is {}, but the models predict {}", shown(source.target), shown(target));
    input.cases = read_cases(path, input.models, {encoding.missing, Targets::required}, reading);
    require_fair_comparison(input.names, input.models, input.cases, source.held_out);
  }
  if (!source.at.empty())
    input.points = read_cases(source.at, input.models, {encoding.missing, Targets::ignored}, reading);
  return input;
}

Report make_report(Context& ctx, const ReportInput& input, const ReportOptions& options) {
  if (input.held_out && options.weighting == Weighting::bma)
    refuse_usage("[[weighting=bma]] needs the table that the models were fitted to");
  Report report;
  report.data = file_name(input.cases.path);
  report.models = input.training ? fit_each(ctx, input, options) : input.models;
  weigh_and_calibrate(ctx, input, options, report);
  const WeighedModels& set = report.comparison.set;

  report.points = input.points ? Cases(*input.points) : input.cases.thinned(default_points);
  report.points.targets.clear();
  report.points_from = input.points                                ? file_name(input.points->path)
                       : report.points.size() < input.cases.size() ? "a sample of the table's rows"
                                                                   : "the table's rows";
  report.prediction = predict_set(ctx, posteriors_of(report.models), set, report.points);
  report.importance = column_importance(ctx, report.models, set, input.cases);
  report.responses = main_responses(ctx, report, input.cases);
  report.notes = notes_on(input, report.calibration);

  constexpr double leading_weight = 0.9;
  if (const auto heaviest = std::ranges::max_element(set.weights);
      *heaviest >= leading_weight && set.weights.size() > 1) {
    report.leader = heaviest - set.weights.begin();
    report.distances = report.prediction.distances_from(*report.leader);
  }
  return report;
}

Job report_job(const ReportInput& input, const ReportOptions& options) {
  Job largest =
      options.weighting == Weighting::bma ? evidence_job(input.models, input.cases) : Job{JobKind::sampling, 0};
  if (!input.training) return largest;
  for (const StoredModel& model : input.models) {
    const Job job = fitting_job(*input.training, model.spec, fit_options_of(options));
    if (job.kind == largest.kind) largest.size = std::max(largest.size, job.size);
  }
  return largest;
}

}  // namespace incerta::io
