#include <cmath>

#include "host/cli/framework/interruption.hpp"
#include "host/cli/optimize/evolve_summary.hpp"
#include "host/cli/optimize/operator_flags.hpp"

namespace incerta::cli {
namespace {

struct EvolveFlags {
  io::Problem problem;
  OperatorFlags operators;
  io::OptimizeOptions options;
  std::uint64_t seed = 0;
  bool trace = false;
  std::string reference;
};

std::vector<Flag> problem_flags(io::Problem& problem) {
  return {{"--maximize", RepeatedWord{&problem.maximize},
           "A formula of the variables; repeat either flag for several objectives"},
          {"--minimize", RepeatedWord{&problem.minimize},
           "With a program after --, `output` is the last number that it prints"},
          {"--subject-to", RepeatedWord{&problem.subject_to}, "A constraint, such as 'x + y <= 3'"},
          {"--tolerance", &problem.tolerance, "How far an equation among the constraints may be off (default 1e-6)"},
          {"--jobs", &problem.jobs, "How many runs of the program at once (default: one for each thread)"},
          {"--timeout", &problem.timeout, "Seconds after which a run of the program is killed, and counts as failed"},
          {"--", Trailing{&problem.program},
           "PROGRAM ARGUMENT...: run for each individual, with each {name} replaced by its value"},
          {"--real", &problem.real, "Real variables, as x=-5:5"},
          {"--log-real", &problem.log_real, "Positive reals that are searched by their logarithm, as rate=1e-5:1"},
          {"--integer", &problem.integer, "Whole numbers, as n=1:31"},
          {"--choice", &problem.choice, "Categories, as act=relu,tanh"}};
}

Exit run_evolve(const EvolveFlags& flags, const CommonFlags& common) {
  Run run(common);
  io::OptimizeOptions options = flags.options;
  flags.operators.apply(options.evolve);
  options.evolve.seed = flags.seed;
  options.evolve.progress = run.progress("evolving");
  for (const std::string& word : io::split_at_commas({flags.reference}))
    options.reference.push_back(io::parse_real(word).value_or(NAN));
  options.on_notice = [&run](const Message& message) { run.own_notice(message); };
  // A generation of formulas usually ends soon enough to be kept.
  options.abandon = flags.problem.program.empty() ? Interruption::is_overdue : Interruption::is_requested;
  if (flags.trace) {
    options.on_generation = [&common](const auto& variables, const EvolveProgress& now, const auto& individuals) {
      fmt::print(common.json || common.takes_stdout ? stderr : stdout, "{}",
                 generation_in_words(variables, now, individuals));
    };
  }
  const Interruption interruption;
  run.enter(Phase::compute);
  const io::OptimizeResult result = io::optimize(run.context(), run.communicator(), flags.problem, options);

  run.enter(Phase::write);
  summarize_search(run, flags.problem, result);
  if (result.violation > 0) {
    run.notice(
        fmt::format("no point that was tried meets the constraints; the nearest is off by {:.3g}", result.violation));
  } else if (result.best.empty()) {
    run.notice("no point of the last generation meets the constraints; raise --penalty, or leave it out");
  }
  run.finish();
  return result.is_feasible() ? Exit::success : Exit::not_converged;
}

}  // namespace

Command evolve_command() {
  const auto flags = std::make_shared<EvolveFlags>();
  io::OptimizeOptions& options = flags->options;
  EvolveOptions& limits = options.evolve;
  const std::vector<Flag> own{
      {"--population", &options.population, "Default: 100 to 500 an island, or 12 for a program"},
      {"--seed", &flags->seed, "The same seed gives the same search (default 0)"},
      {"--generations", &limits.generations, "Stop after this many"},
      {"--evaluations", &limits.evaluations, "Stop before passing this many"},
      {"--seconds", &limits.seconds, "Stop after this long"},
      {"--stagnation", &limits.stagnation, "Stop after this many generations without a gain"},
      {"--good-enough", &limits.good_enough, "Stop at this fitness"},
      {"--checkpoint", OutputPath{&options.checkpoint}, "Save the search here, and go on from it if it exists"},
      {.name = "--checkpoint-seconds",
       .value = &options.checkpoint_seconds,
       .help = "Between saves (default 10; a program's search is saved every generation)",
       .needs = "--checkpoint"},
      {"--history", OutputPath{&options.history}, "Write a row of CSV for each generation"},
      {"--trace", &flags->trace, "Print every individual of every generation"},
      {"--reference", &flags->reference,
       "A poor value of each objective, the maximised first, between commas, for the front's hypervolume"}};
  return {.name = "evolve",
          .help = "Optimise formulas, or what a program prints, by evolution",
          .writes = Writes::table,
          .flags = joined({problem_flags(flags->problem), own, flags->operators.table(options.evolve)}),
          .run = [flags](const CommonFlags& common) { return run_evolve(*flags, common); },
          .reads = Reads::no_text};
}

}  // namespace incerta::cli
