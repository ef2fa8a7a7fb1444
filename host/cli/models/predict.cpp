#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "host/cli/models/answers.hpp"
#include "host/io/array/npy_file.hpp"
#include "host/io/text/levels.hpp"

namespace incerta::cli {
namespace {

struct PredictFlags {
  std::string model;
  std::vector<std::string> rest;
  std::string weights;
  std::vector<std::string> kept;
  GapFlags missing;
  std::string draws_out;
  std::string variances_out;
  std::string log_likelihood_out;
  std::string targets_out;
  std::string weights_out;
};

// An array that goes to a .npy file, if one was named.
class Export {
 public:
  explicit Export(const std::string& path) {
    if (!path.empty()) file_.emplace(path);
  }
  [[nodiscard]] bool wanted() const { return file_.has_value(); }

  template <class T>
  void write(const std::vector<T>& values, const std::vector<Index>& shape,
             const std::vector<std::string>& classes = {}) {
    if (!file_) return;
    file_->write(io::npy_header(sizeof(T) == 4 ? "'<f4'" : "'<f8'", shape));
    file_->write({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
    if (!classes.empty()) file_->write(io::npy_class_names(classes));
  }
  void commit() {
    if (file_) file_->commit();
  }

 private:
  std::optional<OutputFile> file_;
};

struct Exports {
  Export draws, variances, log_likelihood, targets, weights;
};

Answers answer_and_export(Run& run, const Models& models, const ModelSet& set, const Cases& cases, Exports& exports) {
  Context& ctx = run.context();
  const NetworkPosterior& posterior = models[0].posterior;
  const Index points = cases.size();
  const Index draws = posterior.draws();
  const bool classes = posterior.likelihood == Likelihood::classes;
  const Index width = classes ? posterior.network.widths.back() : 1;
  const Index planes =
      (exports.draws.wanted() ? width : 0) + exports.variances.wanted() + exports.log_likelihood.wanted();
  if (16.0 * static_cast<double>(planes * draws * points) > available_host_memory()) {
    throw Error(ErrorCode::out_of_memory,
                fmt::format("{} draws of {} rows do not fit in memory; export fewer rows at a time", draws, points));
  }
  const auto each_draw = exports.draws.wanted() ? Array<double, 3>(ctx, {draws, points, width}) : Array<double, 3>();
  const auto plane_for = [&](const Export& file) {
    return file.wanted() ? Array<double, 2>(ctx, {draws, points}) : Array<double, 2>();
  };
  const Array<double, 2> variances = plane_for(exports.variances);
  const Array<double, 2> likelihoods = plane_for(exports.log_likelihood);
  Answers answers = answer(run, models, set, cases,
                           {.draw_means = each_draw, .draw_variances = variances, .log_likelihood = likelihoods});

  run.enter(Phase::write);
  exports.draws.write(download(ctx, each_draw),
                      classes ? std::vector{draws, points, width} : std::vector{draws, points},
                      models[0].target.levels);
  exports.variances.write(download(ctx, variances), {draws, points});
  exports.log_likelihood.write(download(ctx, likelihoods), {draws, points});
  exports.targets.write(cases.targets, {points}, models[0].target.levels);
  exports.weights.write(posterior.weights, {draws, posterior.network.parameter_count()});
  return answers;
}

using Parts = std::vector<std::pair<std::string, const std::vector<double>*>>;

Parts parts_in(const Answers& answers, bool several) {
  Parts parts{{"total", &answers.total},
              {"aleatoric", &answers.aleatoric},
              {"epistemic", &answers.epistemic},
              {"disagreement", &answers.disagreement},
              {"unweighted_disagreement", &answers.unweighted_disagreement}};
  parts.resize(several ? 5 : 3);
  return parts;
}

struct KeptColumn {
  std::string name;
  std::vector<std::string> cells;
};

std::vector<KeptColumn> keep_columns(const io::DataTable& table, const std::vector<std::string>& names,
                                     const std::vector<Index>& rows) {
  std::vector<KeptColumn> kept;
  for (const Index column : columns_named(table, names, "--keep")) {
    KeptColumn& own = kept.emplace_back(KeptColumn{table.names()[column], {}});
    for (const Index row : rows) own.cells.emplace_back(table.cell(row, column));
  }
  return kept;
}

void write_answers(io::TableWriter& table, const Models& models, const Cases& cases, const Answers& answers,
                   const std::vector<KeptColumn>& kept, bool numbered) {
  using Holds = io::Column::Holds;
  const io::Variable& target = models[0].target;
  const bool several = models.size() > 1;
  const Parts parts = parts_in(answers, several);
  std::vector<io::Column> columns;
  if (numbered) columns.push_back({"row", Holds::whole_numbers});
  for (const KeptColumn& own : kept) columns.push_back(io::text_column(own.name, own.cells));
  columns.push_back(target.levels.empty() ? io::Column{"mean"} : io::text_column("class", target.levels));
  for (const std::string& level : target.levels) columns.push_back({"p_" + level});
  for (const auto& [name, values] : parts) columns.push_back({name});
  columns.push_back({"outside"});
  if (several) columns.push_back(io::text_column("cause", cause_words));
  table.start(columns, cases.size());
  table.add(cases.size(), [&](Index point, io::Cells& cells) {
    if (numbered) cells << static_cast<std::uint64_t>(cases.rows[point] + 1);
    for (const KeptColumn& own : kept) cells << own.cells[point];
    if (!target.levels.empty()) cells << target.levels[answers.likeliest(point)];
    for (Index k = 0; k < answers.width; ++k) cells << answers.means[point * answers.width + k];
    for (const auto& [name, values] : parts) cells << (*values)[point];
    cells << (answers.advice[point].outside ? 1.0 : 0.0);
    if (several) cells << cause_words[static_cast<int>(answers.advice[point].cause)];
  });
}

void show_answers(Run& run, const Models& models, const Cases& cases, const Answers& answers) {
  constexpr Index most_shown = 10;
  const io::Variable& target = models[0].target;
  const bool classes = !target.levels.empty();
  const Parts parts = parts_in(answers, models.size() > 1);
  const std::span shown(parts.data(), std::min<std::size_t>(parts.size(), 4));
  run.say("{} for {} rows, on {}. The parts are {}.", io::shown(target.name), cases.size(), run.context().description(),
          classes ? "entropies, in nats" : "variances");
  std::string line = fmt::format("{:>6} {:>20}", "row", classes ? "class" : "mean");
  for (const auto& [name, values] : shown) line += fmt::format(" {:>12}", name);
  run.say("{}", line);
  for (Index point = 0; point < std::min(cases.size(), most_shown); ++point) {
    line = fmt::format("{:>6} {:>20}", cases.rows[point] + 1, answers.in_words(point, target));
    for (const auto& [name, values] : shown) line += fmt::format(" {:>12.4g}", (*values)[point]);
    run.say("{}{}", line, answers.advice[point].outside ? "  outside" : "");
  }
  for (const auto& [name, values] : parts)
    run.summary[name] = std::accumulate(values->begin(), values->end(), 0.0) / static_cast<double>(cases.size());
  const Index outside = std::ranges::count(answers.advice, true, &Advice::outside);
  run.summary["outside"] = outside;
  if (outside > 0) run.say("{} of the rows are outside the training range, where even the noise is a guess.", outside);
}

void score_answers(Run& run, bool classes, const Cases& cases, const Answers& answers) {
  double scored = 0;
  double surprise = 0;
  double loss = 0;
  for (Index point = 0; point < std::ssize(cases.targets); ++point) {
    const double target = cases.targets[point];
    if (std::isnan(target)) continue;
    ++scored;
    surprise -= answers.log_predictive[point];
    loss += classes ? (static_cast<double>(answers.likeliest(point)) != target ? 1 : 0)
                    : std::pow(answers.means[point] - target, 2);
  }
  const double score = classes ? 1 - loss / scored : std::sqrt(loss / scored);
  run.summary["scored"] = static_cast<Index>(scored);
  run.summary[classes ? "accuracy" : "rmse"] = score;
  run.summary["nll"] = surprise / scored;
  run.say("Against {} known targets: {} {:.4g}, NLL {:.4g}", scored, classes ? "accuracy" : "RMSE", score,
          surprise / scored);
}

Exit run_predict(const PredictFlags& flags, const CommonFlags& common) {
  std::vector<std::string> paths{flags.model};
  paths.insert(paths.end(), flags.rest.begin(), flags.rest.end() - 1);
  Run run(common);
  Exports exports{Export(flags.draws_out), Export(flags.variances_out), Export(flags.log_likelihood_out),
                  Export(flags.targets_out), Export(flags.weights_out)};
  if (paths.size() > 1 &&
      !(flags.draws_out + flags.variances_out + flags.log_likelihood_out + flags.weights_out).empty())
    throw UsageError("draws are exported one model at a time");
  const Models models = read_models(run, paths);
  WeighedModels set = read_model_weights(run, flags.weights, paths);
  caution_unconverged(models, set);
  const bool classes = !models[0].target.levels.empty();
  if (classes && exports.variances.wanted()) io::refuse("--variances-out", "is for regression");
  Index draws = 0;
  double weights = 0;
  for (const io::StoredModel& model : models)
    draws += model.posterior.draws(), weights += static_cast<double>(model.posterior.weights.size());
  const bool converged = std::ranges::all_of(models, &FitResult::converged);
  run.summary = {{"draws", draws}, {"converged", converged}};
  const bool scored = exports.log_likelihood.wanted() || exports.targets.wanted();
  std::optional<io::DataTable> table = open_cases(run, flags.rest.back(), models);
  const Cases cases = read_cases(run, *table, models, flags.missing.value(), Targets::where_known);
  const std::vector<KeptColumn> kept = keep_columns(*table, flags.kept, cases.rows);
  table.reset();
  if (scored &&
      (cases.targets.empty() || std::ranges::any_of(cases.targets, [](double value) { return std::isnan(value); }))) {
    io::refuse(exports.targets.wanted() ? "--targets-out" : "--log-likelihood-out",
               "needs the target, {}, in every row", io::shown(models[0].target.name));
  }

  Answers answers;
  run.where_it_fits("prediction", {JobKind::prediction, weights * static_cast<double>(cases.size())},
                    [&] { answers = answer_and_export(run, models, set, cases, exports); });
  if (run.table() != nullptr)
    write_answers(*run.table(), models, cases, answers, kept, flags.missing.value() == io::Missing::drop);
  show_answers(run, models, cases, answers);
  if (!cases.targets.empty()) score_answers(run, classes, cases, answers);
  if (classes && (exports.draws.wanted() || exports.targets.wanted()))
    run.say("{}", io::class_order(models[0].target.levels));
  if (classes) run.summary["classes"] = models[0].target.levels;
  if (models.size() > 1) summarize_models(run, set);
  if (models.size() == 1 && !converged)
    run.say("The model's fit had not converged, so its epistemic part is approximate.");
  for (Export* file : {&exports.draws, &exports.variances, &exports.log_likelihood, &exports.targets, &exports.weights})
    file->commit();
  run.finish();
  return Exit::success;
}

}  // namespace

Command predict_command() {
  const auto flags = std::make_shared<PredictFlags>();
  const std::vector<Flag> own{
      {"MODEL", InputPath{&flags->model}, "A file that `incerta fit` wrote"},
      {"DATA", InputPaths{&flags->rest}, "Any further models, and last a table with their columns, in any order"},
      model_weights_flag(flags->weights),
      {"--keep", RepeatedWord{&flags->kept}, "Copy these columns, such as an id, to the output"},
      flags->missing.flag(),
      {"--draws-out", OutputPath{&flags->draws_out},
       ".npy of each draw's means [draws, rows] or probabilities [draws, rows, classes]"},
      {"--variances-out", OutputPath{&flags->variances_out}, ".npy of each draw's noise variances [draws, rows]"},
      {"--log-likelihood-out", OutputPath{&flags->log_likelihood_out},
       ".npy of the targets' log likelihoods [draws, rows]"},
      {"--targets-out", OutputPath{&flags->targets_out}, ".npy of the targets, or their classes from 0 [rows]"},
      {"--weights-out", OutputPath{&flags->weights_out}, ".npy of the nets themselves [draws, parameters]"}};
  return {"predict", "Predict from fitted models, and split the uncertainty", Writes::table, own,
          [flags](const CommonFlags& common) { return run_predict(*flags, common); }};
}

}  // namespace incerta::cli
