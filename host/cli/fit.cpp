#include <algorithm>
#include <cmath>
#include <memory>
#include <set>

#include "host/cli/fit_report.hpp"
#include "host/cli/table_input.hpp"
#include "host/io/cell_values.hpp"
#include "host/io/column_kind.hpp"

namespace incerta::cli {
namespace {

constexpr Index most_classes = 1000;

struct FitFlags {
  TableFlags table;
  std::string target;
  std::string task;
  std::string method = "auto";
  std::vector<std::string> hidden;
  std::string activation = "tanh";
  std::string noise;
  std::optional<Index> components;
  std::string prior = "gaussian";
  bool raw = false;
  Index seed = 0;
  NetworkSpec spec;
  FitOptions options;
};

template <class Enumeration>
Enumeration chosen(const std::string& word, const io::Words& words) {
  return static_cast<Enumeration>(std::find(words.begin(), words.end(), word) - words.begin());
}

std::vector<Index> hidden_layers(const std::vector<std::string>& words) {
  if (words == io::Words{"0"} || words == io::Words{"none"}) return {};
  std::vector<Index> layers;
  for (const std::string& word : split_at_commas(words)) {
    layers.push_back(io::parse_number<Index>(word).value_or(0));
    if (layers.back() <= 0)
      io::refuse("--hidden", "takes the units of each layer, or 0 alone for none, not {}", io::shown(word));
  }
  return layers;
}

// Whole numbers are classes if there are two of them, or a few that count from 0 or 1.
bool is_classification(Run& run, const FitFlags& flags, const io::DataTable& table, Index column) {
  if (!flags.task.empty()) return flags.task == "classification";
  if (!flags.noise.empty() || flags.components) return false;
  const io::ColumnKind kind = io::kind_of_cells(table, column);
  if (kind == io::ColumnKind::dates || kind == io::ColumnKind::free_text) {
    io::refuse(table.place(0, column), "a target holds numbers or class labels, but this holds {}",
               kind == io::ColumnKind::dates ? "dates" : "text that hardly repeats");
  }
  if (kind != io::ColumnKind::numbers || flags.spec.label_noise > 0) return true;

  constexpr std::size_t few = 20;
  std::set<double> values;
  for (const double value : io::numbers_in(table, column, io::decimal_mark_of(table, column))) {
    if (std::isnan(value)) continue;
    if (value != std::floor(value) || values.size() > few) return false;
    values.insert(value);
  }
  const auto count = static_cast<double>(values.size());
  const bool counted = count >= 2 && count <= 10 && *values.begin() <= 1 && *values.begin() >= 0 &&
                       *values.rbegin() - *values.begin() + 1 == count;
  const bool classes = count == 2 || (counted && 3 * std::ssize(values) <= table.rows());
  run.notice(fmt::format("the target holds {} whole numbers, which are taken as {}; --task {} says otherwise",
                         values.size(), classes ? "classes" : "amounts", classes ? "regression" : "classification"));
  return classes;
}

io::Variable describe_target(Run& run, const FitFlags& flags, const io::DataTable& table, Index column) {
  if (!is_classification(run, flags, table, column)) return io::describe_numbers(table, column, io::Missing::drop);
  io::Variable target = io::describe_levels(table, column, most_classes, true);
  if (flags.task.empty() && io::kind_of_cells(table, column) == io::ColumnKind::numbers) {
    std::erase_if(target.levels, [](const std::string& level) { return !io::is_number(level); });  // Those are strays.
  }
  if (target.has_others) io::refuse(table.place(0, column), "there are more than {} classes", most_classes);
  if (target.levels.size() < 2)
    io::refuse(table.place(0, column), "every row has the same class, so there is nothing to learn");
  return target;
}

NetworkSpec spec_for(const FitFlags& flags, const io::Variable& target) {
  NetworkSpec spec = flags.spec;
  if (!flags.hidden.empty()) spec.hidden = hidden_layers(flags.hidden);
  spec.activation = chosen<Activation>(flags.activation, io::activation_words);
  spec.prior = flags.prior == "horseshoe" ? Prior::horseshoe : Prior::gaussian;
  spec.standardize = !flags.raw;
  spec.components = flags.components.value_or(spec.components);
  spec.classes = std::ssize(target.levels);
  if (spec.classes > 0 && (!flags.noise.empty() || flags.components))
    throw UsageError("--noise and --components are for regression");
  const std::string usual = flags.components ? "mixture" : spec.hidden.empty() ? "constant" : "varying";
  if (flags.components && !flags.noise.empty() && flags.noise != usual)
    throw UsageError("--components is for --noise mixture");
  spec.likelihood = spec.classes > 0
                        ? Likelihood::classes
                        : chosen<Likelihood>(flags.noise.empty() ? usual : flags.noise, io::likelihood_words);
  return spec;
}

Exit run_fit(const FitFlags& flags, CommonFlags common) {
  if (flags.target.empty()) throw UsageError("say which column to predict, with --target");
  io::OutputFile output(std::exchange(common.output, ""));
  Run run(common);
  run.summary = nlohmann::json::object();
  std::vector<std::string> wanted = flags.table.names();
  wanted.push_back(flags.target);
  const io::DataTable table(flags.table.path, wanted, flags.table.header.value(), run.reading());

  run.enter(Phase::prepare);
  const Index target_column = table.column(flags.target, "--target");
  io::StoredModel model;
  model.target = describe_target(run, flags, table, target_column);
  const NetworkSpec spec = spec_for(flags, model.target);
  io::CodedColumn target = io::code_column(table, target_column, model.target, true);
  if (spec.classes > 0) std::ranges::replace(target.codes, -1, NAN);
  const Predictors predictors =
      choose_predictors(run, table, flags.table, target_column, TextColumns::become_categories);
  const std::vector<Index> rows = usable_rows(run, table, predictors, &target, flags.table.missing.value());
  if (rows.size() < 2) io::refuse(table.path(), "has only one row to learn from");
  model.predictors = predictors.variables;
  const std::vector<double> inputs = io::encode(model.predictors, predictors.columns, rows);
  std::vector<double> targets(rows.size());
  std::ranges::transform(rows, targets.begin(), [&](Index row) { return target.codes[row]; });

  FitOptions options = flags.options;
  options.method = chosen<Method>(flags.method, io::method_words);
  if (options.method == Method::automatic && (options.warmup || options.max_depth)) options.method = Method::nuts;
  options.seed = static_cast<std::uint64_t>(flags.seed);
  options.progress = [&run](double share) { return run.show_progress("fitting", share), true; };
  FitResult result;
  // A minibatch does not grow with the table, so only many nets fill a GPU.
  const bool whole_table =
      options.method == Method::nuts || (options.method == Method::automatic && spec.hidden.empty());
  run.where_it_fits("fit", (whole_table && inputs.size() >= 1'000'000) || options.chains >= 64, [&] {
    Context& ctx = run.context();
    const OnDevice<2> x(ctx, view(inputs, {std::ssize(rows), std::ssize(inputs) / std::ssize(rows)}));
    run.enter(Phase::compute);
    result = fit_network(ctx, *x, *on_device(ctx, targets), spec, options);
  });
  if (options.method == Method::automatic && result.method != Method::nuts) {
    run.notice("NUTS would be slow on a table this large, so an ensemble was trained; --method nuts insists");
  }

  run.enter(Phase::write);
  model.posterior = std::move(result.posterior);
  model.method = result.method;
  model.converged = result.converged;
  io::write_model_file(model, output);
  output.commit();
  report_fit(run, model, result);
  run.finish();
  return result.converged ? Exit::success : Exit::not_converged;
}

}  // namespace

Command fit_command() {
  const auto flags = std::make_shared<FitFlags>();
  FitOptions& options = flags->options;
  const std::vector<Flag> own{
      {"--target", &flags->target, "The column to predict"},
      {"--task", Choice{&flags->task, {"regression", "classification"}},
       "Whether whole numbers in it are amounts or classes"},
      {"--categories", &flags->table.categories, "Columns whose numbers are codes for categories"},
      {"--method", Choice{&flags->method, io::method_words}, "auto is nuts, or an ensemble if the table is large"},
      {"--hidden", &flags->hidden,
       "The units of each hidden layer (default 32); 0 gives linear or logistic regression"},
      {"--activation", Choice{&flags->activation, io::activation_words}, "Of the hidden units (default tanh)"},
      {"--noise", Choice{&flags->noise, {"varying", "constant", "mixture"}},
       "Of a regression (default varying, or constant with --hidden 0)"},
      {"--components", &flags->components, "The Gaussians of --noise mixture (default 3)"},
      {"--label-noise", &flags->spec.label_noise,
       "The share of class labels expected to be wrong; the true share is learnt"},
      {"--prior", Choice{&flags->prior, {"gaussian", "horseshoe"}}, "horseshoe shuts off inputs that do not help"},
      {"--prior-sd", &flags->spec.prior_sd, "One standard deviation for all weights, instead of learnt ones"},
      {"--no-standardize", &flags->raw, "Give the net the columns as they are"},
      {"--chains", &options.chains, "NUTS's chains, or the nets that are trained (default 4, or 16 for an ensemble)"},
      {"--draws", &options.draws, "Draws kept from each chain"},
      {"--warmup", &options.warmup, "Draws of each chain that tune NUTS"},
      {"--max-depth", &options.max_depth, "NUTS takes fewer than 2^N steps a draw"},
      {"--target-acceptance", &options.target_acceptance, "Raise it toward 1 if draws diverge"},
      {"--steps", &options.steps, "Minibatches for each net that is trained"},
      {"--dropout-rate", &options.dropout_rate, "For --method dropout (default 0.05)"},
      {"--seed", &flags->seed, "The same seed gives the same model (default 0)"}};
  return {"fit", "Fit a Bayesian neural net to a table", Writes::file, joined({flags->table.table(), own}),
          [flags](const CommonFlags& common) { return run_fit(*flags, common); }};
}

}  // namespace incerta::cli
