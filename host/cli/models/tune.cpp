#include <fmt/ranges.h>

#include <memory>

#include "host/cli/framework/interruption.hpp"
#include "host/cli/models/training.hpp"
#include "incerta/tune.hpp"

namespace incerta::cli {
namespace {

struct TuneFlags {
  TableFlags table;
  TargetFlags target;
  bool no_random = false;
  Index seed = 0;
  TuneOptions options;
};

// Those of `incerta fit`, which give the same model.
std::string fit_flags_of(const TunedCandidate& candidate) {
  const NetworkSpec& spec = candidate.spec;
  const FitOptions& fit = candidate.fit;
  std::string flags = spec.hidden.empty() ? "--hidden 0"
                                          : fmt::format("--hidden {} --activation {}", fmt::join(spec.hidden, ","),
                                                        io::activation_words[static_cast<int>(spec.activation)]);
  if (spec.likelihood != Likelihood::classes)
    flags += " --noise " + io::likelihood_words[static_cast<int>(spec.likelihood)];
  if (spec.prior_sd) flags += fmt::format(" --prior-sd {}", *spec.prior_sd);
  flags += fmt::format(" --method {} --steps {} --chains {}", io::method_words[static_cast<int>(fit.method)],
                       fit.steps.value_or(0), fit.chains.value_or(0));
  if (fit.method != Method::ensemble) flags += fmt::format(" --draws {}", fit.draws.value_or(0));
  if (fit.method == Method::dropout) flags += fmt::format(" --dropout-rate {}", fit.dropout_rate);
  return fit.seed == 0 ? flags : flags + fmt::format(" --seed {}", static_cast<Index>(fit.seed));
}

void report_tuning(Run& run, const TuneResult& result, bool with_front) {
  const auto say_row = [&](const char* label, Index place) {
    const TunedCandidate& own = result.candidates[place];
    run.say("{:<14} {:>10.4f} {:>8.4f} {:>10}  {}", label, own.validation_nll, own.test_nll, own.parameters,
            fit_flags_of(own));
  };
  for (const TunedCandidate& own : result.candidates) {
    run.summary["candidates"].push_back({{"flags", fit_flags_of(own)},
                                         {"parameters", own.parameters},
                                         {"validation_nll", own.validation_nll},
                                         {"test_nll", own.test_nll},
                                         {"evolved", own.evolved},
                                         {"random", own.random}});
  }
  const auto& all = run.summary["candidates"];
  run.summary.update(nlohmann::ordered_json{{"best", all[result.best]},
                                            {"evolution", all[result.best_evolved]},
                                            {"random_search", result.best_random ? all[*result.best_random] : nullptr},
                                            {"front", result.front}});
  run.say("Evolution tried {} candidates, and random search {}. Losses are NLL a row; the test rows guided nothing.",
          std::ranges::count(result.candidates, true, &TunedCandidate::evolved),
          std::ranges::count(result.candidates, true, &TunedCandidate::random));
  run.say("{:<14} {:>10} {:>8} {:>10}  flags for fit", "", "validation", "test", "parameters");
  say_row("evolution", result.best_evolved);
  if (result.best_random) say_row("random search", *result.best_random);
  for (const Index place : with_front ? result.front : std::vector<Index>()) say_row("on the front", place);
  say_row("written", result.best);
}

Exit run_tune(const TuneFlags& flags, CommonFlags common) {
  if (flags.target.name.empty()) throw UsageError("say which column to predict, with --target");
  OutputFile output(std::exchange(common.output, ""));
  Run run(common);
  run.summary = nlohmann::json::object();
  const TrainingSet data = read_training_set(run, flags.table, flags.target);
  const Index rows = std::ssize(data.targets);
  const NetworkSpec base{.likelihood = data.target.levels.empty() ? Likelihood::varying_noise : Likelihood::classes,
                         .classes = std::ssize(data.target.levels)};
  const Interruption interruption;
  TuneOptions options = flags.options;
  options.random_search = !flags.no_random;
  options.seed = static_cast<std::uint64_t>(flags.seed);
  options.progress = [&](double share) { return run.show_progress("searching", share), !Interruption::has_come(); };
  Context& ctx = run.context();
  const OnDevice<2> inputs(ctx, view(data.inputs, {rows, std::ssize(data.inputs) / rows}));
  run.enter(Phase::compute);
  TuneResult result = tune_network(ctx, *inputs, *on_device(ctx, data.targets), base, options);

  run.enter(Phase::write);
  const io::StoredModel model{std::move(result.fit), data.predictors, data.target, result.candidates[result.best].spec,
                              io::digest_of_rows(data.inputs, data.targets)};
  io::write_model_file(model, output);
  output.commit();
  report_tuning(run, result, options.prefer_small);
  run.summary["converged"] = model.converged;
  if (!model.converged)
    run.notice("the last fit, to all rows, has not converged; give its flags to `fit` with more --steps");
  run.finish();
  return model.converged ? Exit::success : Exit::not_converged;
}

}  // namespace

Command tune_command() {
  const auto flags = std::make_shared<TuneFlags>();
  TuneOptions& options = flags->options;
  const std::vector<Flag> own{
      flags->table.categories_flag(),
      {"--candidates", &options.candidates, "The nets that each search may train (default 40)"},
      {"--small", &options.prefer_small,
       "Make size a second objective, and write the smallest net that is nearly the best"},
      {"--max-steps", &options.max_steps, "The most minibatches for a net (default 8000)"},
      {"--no-random-search", &flags->no_random, "Leave out the comparison, which takes half the time"},
      {"--seconds", &options.seconds, "Stop searching after this long"},
      {"--seed", &flags->seed, "Without --seconds, the same seed gives the same model (default 0)"}};
  return {"tune", "Evolve a net's shape and training for a table, and fit the best", Writes::file,
          joined({flags->table.table(), flags->target.table(), own}),
          [flags](const CommonFlags& common) { return run_tune(*flags, common); }};
}

}  // namespace incerta::cli
