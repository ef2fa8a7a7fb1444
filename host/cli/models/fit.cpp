#include "host/cli/models/fit_summary.hpp"
#include "host/cli/models/table_flags.hpp"

namespace incerta::cli {
namespace {

struct FitFlags {
  TableFlags table;
  std::string method = "auto";
  std::vector<std::string> hidden;
  std::string activation;
  std::string embeddings = "auto";
  std::string noise;
  std::string prior = "gaussian";
  bool raw = false;
  io::NetworkRequest request;
  FitOptions options;
};

std::vector<Index> hidden_layers(const std::vector<std::string>& words) {
  if (words == io::Words{"0"} || words == io::Words{"none"}) return {};
  std::vector<Index> layers;
  for (const std::string& word : io::split_at_commas(words)) {
    layers.push_back(io::parse_number<Index>(word).value_or(0));
    if (layers.back() <= 0)
      refuse_value("--hidden", "takes the units of each layer, or 0 alone for none, not " + io::shown(word));
  }
  return layers;
}

io::NetworkRequest request_of(const FitFlags& flags) {
  io::NetworkRequest request = flags.request;
  if (!flags.hidden.empty()) request.hidden = hidden_layers(flags.hidden);
  if (!flags.activation.empty()) request.activation = chosen<Activation>(flags.activation, io::activation_words);
  if (!flags.noise.empty()) request.noise = chosen<Likelihood>(flags.noise, io::likelihood_words);
  request.embeddings = chosen<io::Embeddings>(flags.embeddings, io::embedding_words);
  request.prior = chosen<Prior>(flags.prior, io::prior_words);
  request.standardize = !flags.raw;
  return request;
}

Exit run_fit(const FitFlags& flags, CommonFlags common) {
  flags.table.require_target();
  OutputFile output(std::exchange(common.output, ""));
  Run run(common);
  const io::NetworkRequest request = request_of(flags);
  const io::EncodedTable data = io::read_training_set(flags.table.path, flags.table.target,
                                                      request.encoding(flags.table.options()), run.reading());

  const NetworkSpec spec = request.spec_for(data.target);
  FitOptions options = flags.options;
  options.method = chosen<Method>(flags.method, io::method_words);
  options.progress = run.progress("fitting");
  io::StoredModel model;
  run.with_cpu_fallback("fit", io::fitting_job(data, spec, options), [&] {
    run.enter(Phase::compute);
    model = io::fit_model(run.context(), data, spec, options);
  });
  if (options.method == Method::automatic && model.method == Method::ensemble)
    run.notice(std::string(options.seconds ? "NUTS would not finish in the time given"
                                           : "NUTS would be slow on a table this large") +
               (data.target.levels.empty() ? "" : ", or would predict worse") +
               ", so an ensemble was trained; --method nuts insists");

  run.enter(Phase::write);
  io::save_model(model, output);
  output.commit();
  summarize_table(run, data);
  summarize_fit(run, model, data);
  run.finish();
  return model.converged ? Exit::success : Exit::not_converged;
}

}  // namespace

Command fit_command() {
  const auto flags = std::make_shared<FitFlags>();
  FitOptions& options = flags->options;
  const std::vector<Flag> own{
      {"--method", Choice{&flags->method, io::method_words},
       "auto picks exact, laplace, nuts or ensemble, by the model and the size of the table"},
      {"--seconds", &options.seconds, "Plan the fit for this long, and end it then"},
      {"--hidden", &flags->hidden,
       "The units of each hidden layer (chosen by default); 0 gives linear or logistic regression"},
      {"--activation", Choice{&flags->activation, io::activation_words},
       "Of the hidden units (chosen by default, or tanh with --hidden)"},
      {"--embeddings", Choice{&flags->embeddings, io::embedding_words},
       "auto embeds categories of over 64 levels, and numbers if that helps"},
      {"--noise", Choice{&flags->noise, {"varying", "constant", "mixture"}},
       "Of a regression (chosen by default; varying with --hidden, or constant if that is 0)"},
      {"--components", &flags->request.components, "The Gaussians of --noise mixture (default 3)"},
      {"--label-noise", &flags->request.label_noise,
       "The share of class labels expected to be wrong; the true share is learnt"},
      {"--prior", Choice{&flags->prior, io::prior_words}, "horseshoe shuts off inputs that do not help"},
      {"--prior-sd", &flags->request.prior_sd, "One standard deviation for all weights, instead of learnt ones"},
      {"--no-standardize", &flags->raw, "Give the net the columns as they are"},
      {"--chains", &options.chains,
       "NUTS's chains, or the nets that are trained (default 4, or up to 16 for an ensemble)"},
      {"--draws", &options.draws, "Draws kept from each chain"},
      {"--warmup", &options.warmup, "Draws of each chain that tune NUTS"},
      {"--max-depth", &options.max_depth, "NUTS takes fewer than 2^N steps a draw"},
      {"--target-acceptance", &options.target_acceptance, "Raise it toward 1 if draws diverge"},
      {"--steps", &options.steps, "Minibatches for each net that is trained"},
      {"--dropout-rate", &options.dropout_rate, "For --method dropout (default 0.05)"},
      {"--seed", &options.seed, "The same seed gives the same model (default 0)"}};
  return {.name = "fit",
          .help = "Fit a Bayesian neural net to a table",
          .writes = Writes::file,
          .flags = joined({flags->table.table_with_target(), own}),
          .run = [flags](const CommonFlags& common) { return run_fit(*flags, common); }};
}

}  // namespace incerta::cli
