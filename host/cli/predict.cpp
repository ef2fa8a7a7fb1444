#include <algorithm>
#include <cmath>
#include <memory>

#include "host/cli/table_input.hpp"
#include "host/io/cell_values.hpp"
#include "host/io/model_file.hpp"
#include "host/io/npy_file.hpp"

namespace incerta::cli {
namespace {

struct PredictFlags {
  std::string model;
  std::string data;
  GapFlags missing;
  HeaderFlags header;
  std::string draws_out;
  std::string variances_out;
  std::string log_likelihood_out;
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
  void write(const std::vector<T>& values, const std::vector<Index>& shape) {
    if (!file_) return;
    file_->write(io::npy_header(sizeof(T) == 4 ? "'<f4'" : "'<f8'", shape));
    file_->write({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
  }
  void commit() {
    if (file_) file_->commit();
  }

 private:
  std::optional<io::OutputFile> file_;
};

struct Exports {
  Export draws, variances, log_likelihood, weights;
};

// The rows of a table that a model is asked about.
struct Cases {
  std::vector<Index> rows;
  std::vector<double> inputs;
  /// Empty if the table has none, and NaN where a row has none.
  std::vector<double> targets;
  /// Whether each has a category that training never saw.
  std::vector<bool> novel;
};

std::vector<double> targets_of(const io::DataTable& table, const io::Variable& target, const std::vector<Index>& rows,
                               io::Missing missing) {
  const std::optional<Index> column = table.find(target.name);
  if (!column) return {};
  const io::CodedColumn coded = io::code_column(table, *column, target, true);
  std::vector<double> targets;
  for (const Index row : rows) {
    const std::string_view cell = table.cell(row, *column);
    const bool stray =
        target.levels.empty() ? std::isnan(coded.codes[row]) && !io::is_missing(cell) : coded.codes[row] < 0;
    if (stray && missing == io::Missing::refuse) {
      io::refuse(table.place(row, *column), "{} is not {}; mend it, or pass --missing drop|impute to leave it unscored",
                 io::shown(cell), target.levels.empty() ? "a number" : "one of the model's classes");
    }
    targets.push_back(stray ? NAN : coded.codes[row]);
  }
  if (std::ranges::all_of(targets, [](double value) { return std::isnan(value); })) targets.clear();
  return targets;
}

Cases read_cases(Run& run, const PredictFlags& flags, const io::StoredModel& model) {
  std::vector<std::string> wanted{model.target.name};
  for (const io::Variable& predictor : model.predictors) wanted.push_back(predictor.name);
  const io::DataTable table(flags.data, wanted, flags.header.value(), run.reading());
  run.enter(Phase::prepare);
  Predictors predictors{model.predictors, {}};
  for (const io::Variable& predictor : model.predictors) {
    predictors.columns.push_back(io::code_column(table, table.column(predictor.name, "the model"), predictor));
  }
  Cases cases;
  cases.rows = usable_rows(run, table, predictors, nullptr, flags.missing.value());
  cases.inputs = io::encode(model.predictors, predictors.columns, cases.rows);
  cases.targets = targets_of(table, model.target, cases.rows, flags.missing.value());
  cases.novel.resize(cases.rows.size());
  for (std::size_t i = 0; i < model.predictors.size(); ++i) {
    if (model.predictors[i].levels.empty() || model.predictors[i].has_others) continue;
    bool said = false;
    for (std::size_t point = 0; point < cases.rows.size(); ++point) {
      const io::CodedColumn& column = predictors.columns[i];
      if (!(column.codes[cases.rows[point]] < 0)) continue;
      cases.novel[point] = true;
      if (std::exchange(said, true)) continue;
      run.notice(fmt::format("{}: {} is a category that training never saw, so such rows are marked as outside",
                             table.place(cases.rows[point], column.column),
                             io::shown(table.cell(cases.rows[point], column.column))));
    }
  }
  return cases;
}

struct Answers {
  enum Part { total, aleatoric, epistemic, outside, log_predictive, parts };
  /// 1, or the number of classes.
  Index width;
  /// [points, width] and [points, parts]
  std::vector<double> means;
  std::vector<double> values;

  [[nodiscard]] double at(Index point, Part part) const { return values[point * parts + part]; }
  [[nodiscard]] Index likeliest(Index point) const {
    const auto first = means.begin() + point * width;
    return std::max_element(first, first + width) - first;
  }
};

Answers answer(Run& run, const NetworkPosterior& posterior, const Cases& cases, Exports& exports) {
  Context& ctx = run.context();
  const Index points = std::ssize(cases.rows);
  const Index draws = posterior.draws();
  const bool classes = posterior.likelihood == Likelihood::classes;
  const Index width = classes ? posterior.network.widths.back() : 1;
  const Index planes =
      (exports.draws.wanted() ? width : 0) + exports.variances.wanted() + exports.log_likelihood.wanted();
  if (16.0 * static_cast<double>(planes * draws * points) > available_host_memory()) {
    throw Error(ErrorCode::out_of_memory,
                fmt::format("{} draws of {} rows do not fit in memory; export fewer rows at a time", draws, points));
  }
  std::vector<double> targets = cases.targets;
  std::ranges::replace_if(
      targets, [](double value) { return std::isnan(value); }, 0);

  const Array<double, 2> values(ctx, {points, Answers::parts});
  const Array<double, 2> means(ctx, {points, width});
  const auto each_draw = exports.draws.wanted() ? Array<double, 3>(ctx, {draws, points, width}) : Array<double, 3>();
  const auto plane_for = [&](const Export& file) {
    return file.wanted() ? Array<double, 2>(ctx, {draws, points}) : Array<double, 2>();
  };
  const Array<double, 2> variances = plane_for(exports.variances);
  const Array<double, 2> likelihoods = plane_for(exports.log_likelihood);
  const OnDevice<2> inputs(ctx, view(cases.inputs, {points, std::ssize(posterior.inputs)}));
  run.enter(Phase::compute);
  predict(ctx, posterior, *inputs,
          {column_of(values, Answers::total), column_of(values, Answers::aleatoric),
           column_of(values, Answers::epistemic), means, column_of(values, Answers::outside), each_draw, variances,
           likelihoods, targets.empty() ? Output<1>() : column_of(values, Answers::log_predictive)},
          *on_device(ctx, targets));

  run.enter(Phase::write);
  exports.draws.write(download(ctx, each_draw),
                      classes ? std::vector{draws, points, width} : std::vector{draws, points});
  exports.variances.write(download(ctx, variances), {draws, points});
  exports.log_likelihood.write(download(ctx, likelihoods), {draws, points});
  Answers answers{width, download(ctx, means), download(ctx, values)};
  for (Index point = 0; point < points; ++point) {
    if (cases.novel[point]) answers.values[point * Answers::parts + Answers::outside] = 1;
  }
  return answers;
}

void write_answers(io::TableWriter& table, const io::Variable& target, const Cases& cases, const Answers& answers,
                   bool numbered) {
  using Holds = io::Column::Holds;
  std::vector<io::Column> columns;
  if (numbered) columns.push_back({"row", Holds::whole_numbers});
  columns.push_back(target.levels.empty() ? io::Column{"mean"}
                                          : io::Column{"class", Holds::text,
                                                       std::ranges::max(target.levels, {}, &std::string::size).size()});
  for (const std::string& level : target.levels) columns.push_back({"p_" + level});
  for (const char* name : {"total", "aleatoric", "epistemic", "outside"}) columns.push_back({name});
  table.start(columns, std::ssize(cases.rows));
  table.add(std::ssize(cases.rows), [&](Index point, io::Cells& cells) {
    if (numbered) cells << static_cast<std::uint64_t>(cases.rows[point] + 1);
    if (!target.levels.empty()) cells << target.levels[answers.likeliest(point)];
    for (Index k = 0; k < answers.width; ++k) cells << answers.means[point * answers.width + k];
    for (const auto part : {Answers::total, Answers::aleatoric, Answers::epistemic, Answers::outside})
      cells << answers.at(point, part);
  });
}

void show_answers(Run& run, const io::Variable& target, const Cases& cases, const Answers& answers) {
  constexpr Index most_shown = 10;
  const bool classes = !target.levels.empty();
  const Index points = std::ssize(cases.rows);
  run.say("{} for {} rows, on {}. The parts are {}.", io::shown(target.name), points, run.context().description(),
          classes ? "entropies, in nats" : "variances");
  run.say("{:>6} {:>20} {:>11} {:>11} {:>11}", "row", classes ? "class" : "mean", "total", "aleatoric", "epistemic");
  for (Index point = 0; point < std::min(points, most_shown); ++point) {
    const Index best = answers.likeliest(point);
    const double mean = answers.means[point * answers.width + best];
    run.say("{:>6} {:>20} {:>11.4g} {:>11.4g} {:>11.4g}{}", cases.rows[point] + 1,
            classes ? fmt::format("{} ({:.0f}%)", io::printable(target.levels[best]), 100 * mean)
                    : fmt::format("{:.7g}", mean),
            answers.at(point, Answers::total), answers.at(point, Answers::aleatoric),
            answers.at(point, Answers::epistemic), answers.at(point, Answers::outside) > 0 ? "  outside" : "");
  }
  const auto sum_of = [&](Answers::Part part) {
    double sum = 0;
    for (Index point = 0; point < points; ++point) sum += answers.at(point, part);
    return sum;
  };
  run.summary["total"] = sum_of(Answers::total) / static_cast<double>(points);
  run.summary["aleatoric"] = sum_of(Answers::aleatoric) / static_cast<double>(points);
  run.summary["epistemic"] = sum_of(Answers::epistemic) / static_cast<double>(points);
  const auto outside = static_cast<Index>(sum_of(Answers::outside));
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
    surprise -= answers.at(point, Answers::log_predictive);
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
  Run run(common);
  Exports exports{Export(flags.draws_out), Export(flags.variances_out), Export(flags.log_likelihood_out),
                  Export(flags.weights_out)};
  const io::StoredModel model = io::read_model_file(flags.model);
  const NetworkPosterior& posterior = model.posterior;
  const bool classes = !model.target.levels.empty();
  if (classes && exports.variances.wanted()) io::refuse("--variances-out", "is for regression");
  run.summary = {{"draws", posterior.draws()}, {"converged", model.converged}};
  const Cases cases = read_cases(run, flags, model);
  if (exports.log_likelihood.wanted() &&
      (cases.targets.empty() || std::ranges::any_of(cases.targets, [](double value) { return std::isnan(value); }))) {
    io::refuse("--log-likelihood-out", "needs the target, {}, in every row", io::shown(model.target.name));
  }

  Answers answers;
  const double work = static_cast<double>(posterior.weights.size()) * static_cast<double>(cases.rows.size());
  run.where_it_fits("prediction", work > 5e10, [&] { answers = answer(run, posterior, cases, exports); });
  exports.weights.write(posterior.weights, {posterior.draws(), posterior.network.parameter_count()});
  if (run.table() != nullptr)
    write_answers(*run.table(), model.target, cases, answers, flags.missing.value() == io::Missing::drop);
  show_answers(run, model.target, cases, answers);
  if (!cases.targets.empty()) score_answers(run, classes, cases, answers);
  if (!model.converged) run.say("The model's fit had not converged, so its epistemic part is approximate.");
  for (Export* file : {&exports.draws, &exports.variances, &exports.log_likelihood, &exports.weights}) file->commit();
  run.finish();
  return Exit::success;
}

}  // namespace

Command predict_command() {
  const auto flags = std::make_shared<PredictFlags>();
  const std::vector<Flag> own{
      {"MODEL", InputPath{&flags->model}, "A file that `incerta fit` wrote"},
      {"DATA", InputPath{&flags->data}, "A table with the model's columns, in any order"},
      flags->missing.flag(),
      {"--draws-out", OutputPath{&flags->draws_out},
       ".npy of each draw's means [draws, rows] or probabilities [draws, rows, classes]"},
      {"--variances-out", OutputPath{&flags->variances_out}, ".npy of each draw's noise variances [draws, rows]"},
      {"--log-likelihood-out", OutputPath{&flags->log_likelihood_out},
       ".npy of the targets' log likelihoods [draws, rows]"},
      {"--weights-out", OutputPath{&flags->weights_out}, ".npy of the nets themselves [draws, parameters]"}};
  return {"predict", "Predict from a fitted model, and split the uncertainty", Writes::table,
          joined({own, flags->header.table()}),
          [flags](const CommonFlags& common) { return run_predict(*flags, common); }};
}

}  // namespace incerta::cli
