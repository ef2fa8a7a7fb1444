#include <algorithm>
#include <memory>

#include "host/cli/models/fit_report.hpp"
#include "host/cli/models/training.hpp"

namespace incerta::cli {
namespace {

struct FitFlags {
  TableFlags table;
  TargetFlags target;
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
  if (flags.target.name.empty()) throw UsageError("say which column to predict, with --target");
  OutputFile output(std::exchange(common.output, ""));
  Run run(common);
  run.summary = nlohmann::json::object();
  const Implied implied = !flags.noise.empty() || flags.components ? Implied::amounts
                          : flags.spec.label_noise > 0             ? Implied::classes
                                                                   : Implied::nothing;
  const TrainingSet data = read_training_set(run, flags.table, flags.target, implied);
  FitOptions options = flags.options;
  options.method = chosen<Method>(flags.method, io::method_words);
  options.seed = static_cast<std::uint64_t>(flags.seed);
  const io::StoredModel model = fit_model(run, data, spec_for(flags, data.target), options);
  if (options.method == Method::automatic && model.method != Method::nuts) {
    run.notice("NUTS would be slow on a table this large, so an ensemble was trained; --method nuts insists");
  }

  run.enter(Phase::write);
  io::write_model_file(model, output);
  output.commit();
  report_fit(run, model, data.inputs);
  run.finish();
  return model.converged ? Exit::success : Exit::not_converged;
}

}  // namespace

Command fit_command() {
  const auto flags = std::make_shared<FitFlags>();
  FitOptions& options = flags->options;
  const std::vector<Flag> own{
      flags->table.categories_flag(),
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
  return {"fit", "Fit a Bayesian neural net to a table", Writes::file,
          joined({flags->table.table(), flags->target.table(), own}),
          [flags](const CommonFlags& common) { return run_fit(*flags, common); }};
}

}  // namespace incerta::cli
