#include <fmt/ranges.h>

#include <cmath>
#include <filesystem>
#include <memory>

#include "host/cli/framework/interruption.hpp"
#include "host/cli/models/table_input.hpp"
#include "host/cli/optimize/evolve_report.hpp"
#include "host/cli/optimize/operator_flags.hpp"

namespace incerta::cli {
namespace {

struct EvolveFlags {
  ObjectiveFlags objective;
  UnknownFlags unknowns;
  OperatorFlags operators;
  std::optional<Index> population;
  Index seed = 0;
  /// Only its limits are used. They count over the whole search, however often it is resumed.
  EvolveOptions limits;
  std::string checkpoint;
  double checkpoint_seconds = 10;
  std::string history;
  bool trace = false;
  std::string reference;
};

EvolveOptions options_for(const EvolveFlags& flags, const Objective& objective) {
  EvolveOptions options = flags.operators.options();
  options.goals = objective.goals();
  options.generations = flags.limits.generations;
  options.evaluations = flags.limits.evaluations;
  options.seconds = flags.limits.seconds;
  options.stagnation = flags.limits.stagnation;
  options.good_enough = flags.limits.good_enough;
  if (options.generations || options.evaluations || options.seconds || options.stagnation) return options;
  if (objective.runs_a_program()) {
    options.evaluations = std::max<Index>(200, 10 * flags.population.value_or(0));
  } else if (options.goals.size() > 1) {
    options.generations = 500;
  } else {
    options.generations = 10'000;
    options.stagnation = 300;
  }
  return options;
}

std::vector<double> reference_of(const EvolveFlags& flags, const Objective& objective) {
  std::vector<double> reference;
  for (const std::string& word : split_at_commas({flags.reference}))
    reference.push_back(io::parse_real(word).value_or(NAN));
  const bool fits = reference.size() == objective.goals().size() && reference.size() >= 2 && reference.size() <= 3 &&
                    std::ranges::all_of(reference, [](double value) { return std::fabs(value) <= 1e100; });
  if (!reference.empty() && !fits) io::refuse("--reference", "takes a number for each of two or three objectives");
  return reference;
}

template <class Gene>
class Search {
 public:
  Search(Run& run, const EvolveFlags& flags, const CommonFlags& common, const Unknowns& unknowns,
         const Space<Gene>& space)
      : run_(run),
        flags_(flags),
        unknowns_(unknowns),
        trace_(common.json || common.takes_stdout ? stderr : stdout),
        objective_(run, flags.objective, unknowns,
                   [this] {
                     return cut_short_ =
                                Interruption::has_come() || seconds() > flags_.limits.seconds.value_or(HUGE_VAL);
                   }),
        options_(options_for(flags, objective_)),
        reference_(reference_of(flags, objective_)),
        size_(flags.population.value_or(
            std::clamp<Index>(options_.islands, 1, 1 << 20) *
            (objective_.runs_a_program() ? 12 : std::clamp<Index>(10 * std::ssize(unknowns), 100, 500)))),
        resumed_(run.communicator().any(!flags.checkpoint.empty() && std::filesystem::exists(flags.checkpoint))),
        population_(resumed_ ? Population<Gene>::load(run.context(), flags.checkpoint, label())
                             : Population<Gene>(run.context(), space, size_, static_cast<std::uint64_t>(flags.seed))) {
    if (!resumed_ && size_ > options_.evaluations.value_or(size_))
      io::refuse("--evaluations", "is less than the first generation, of {}; lower --population", size_);
    if (!flags.history.empty() && run.leads()) history_.emplace(flags.history);
    if (objective_.runs_a_program()) options_.batch_size = size_;
    if (!resumed_) save();  // A bad path should not wait for the first generation.
  }

  Exit run() {
    const Interruption interruption;
    run_.enter(Phase::compute);
    const Fitness<Gene> fitness = [this](Context& worker, const Batch<Gene>& batch) { evaluate(worker, batch); };
    EvolveOptions options = options_;
    Index next_generation = 0;
    if (population_.fitness().size() > 0) {
      options.generations = 0;
      const EvolveProgress done = evolve(run_.context(), run_.communicator(), fitness, population_, options);
      run_.notice(fmt::format("going on from generation {} in {}", done.generations, flags_.checkpoint));
      const auto less = [](std::optional<Index> limit, Index used) {
        return limit > 0 ? std::max<Index>(0, *limit - used) : limit;
      };
      options.generations = less(options_.generations, done.generations);
      options.evaluations = less(options_.evaluations, done.evaluations);
      next_generation = done.generations + 1;
    }
    if (history_) history_->write(history_before(flags_.history, next_generation));
    options.progress = [this](const EvolveProgress& now) { return watch(now); };
    const EvolveResult<Gene> result = evolve(run_.context(), run_.communicator(), fitness, population_, options);

    run_.enter(Phase::write);
    save();
    objective_.pool_counts();
    if (history_) history_->commit();
    constexpr const char* reasons[] = {"generations", "evaluations", "seconds",
                                       "good-enough", "stagnation",  "interruption"};
    const Stop stop =
        cut_short_ && !run_.communicator().any(Interruption::has_come()) ? Stop::seconds : result.stopped_by;
    run_.summary = {{"stopped_by", reasons[static_cast<int>(stop)]}};
    run_.say("{} generations of {}, with {} evaluations, on {}; stopped by {}", result.generations, size_,
             result.evaluations, run_.context().description(), reasons[static_cast<int>(stop)]);
    report_solutions(run_, unknowns_, objective_, result,
                     options.goals.size() > 1 ? decoded(result.front, result.front_objectives)
                                              : decoded(result.best, {result.fitness}),
                     reference_);
    if (result.violation > 0)
      run_.notice(
          fmt::format("no point that was tried meets the constraints; the nearest is off by {:.3g}", result.violation));
    const bool lost = options.goals.size() > 1 && result.front.empty() && result.violation == 0;
    if (lost) run_.notice("no point of the last generation meets the constraints; raise --penalty, or leave it out");
    run_.finish();
    return result.violation > 0 || lost ? Exit::not_converged : Exit::success;
  }

 private:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  // All that the population's future depends on.
  [[nodiscard]] std::string label() const {
    const auto& [maximized, minimized, constraints, program, tolerance, jobs, timeout] = flags_.objective;
    const auto& [reals, logs, integers, choices] = flags_.unknowns;
    return fmt::format(
        "maximize {} minimize {} subject to {} within {} over {} {} {} {} by {}, population {}, seed {}, operators {}",
        maximized, minimized, constraints, tolerance, reals, logs, integers, choices, program, size_, flags_.seed,
        flags_.operators.description());
  }

  // A generation that was cut short has individuals that were never tried, so it is not kept.
  void save() {
    if (!flags_.checkpoint.empty() && !cut_short_ && run_.leads())
      population_.save(run_.context(), flags_.checkpoint, label());
    saved_at_ = seconds();
  }

  [[nodiscard]] Solutions decoded(const std::vector<Gene>& genomes, std::vector<double> objectives) const {
    const Index width = population_.genomes().shape[1];
    const Index rows = std::ssize(genomes) / width;
    Solutions solutions{std::vector<double>(rows * unknowns_.size()), std::move(objectives)};
    for (Index row = 0; row < rows; ++row)
      unknowns_.decode(&genomes[row * width], &solutions.genes[row * unknowns_.size()]);
    return solutions;
  }

  void evaluate(Context& worker, const Batch<Gene>& batch) {
    std::vector<double> objectives(batch.objectives.size());
    std::vector<double> violations(batch.violation.size());
    if (!objective_.evaluate(decoded(download(worker, batch.genomes), {}).genes, objectives.data(), violations.data()))
      cut_short_ = true;
    copy(worker, View<double, 2>(objectives.data(), batch.objectives.shape), batch.objectives);
    copy(worker, view(violations), batch.violation);
  }

  void trace(const EvolveProgress& now) const {
    Context& ctx = run_.context();
    const std::vector<Gene> genomes = download(ctx, population_.genomes());
    Solutions living = decoded(genomes, download(ctx, population_.objectives()));
    if constexpr (std::is_same_v<Gene, Word>) {
      for (Index row = 0; row < size_; ++row) {
        const Word* genome = &genomes[row * genomes.size() / size_];
        std::string& bits = living.bits.emplace_back(unknowns_.bit_space().genes, '0');
        for (std::size_t bit = 0; bit < bits.size(); ++bit)
          bits[bit] = (genome[bit / 64] >> bit % 64 & 1) != 0 ? '1' : '0';
      }
    }
    fmt::print(trace_, "{}", generation_in_words(unknowns_, now, living, download(ctx, population_.violation())));
  }

  bool watch(const EvolveProgress& now) {
    cut_short_ = run_.communicator().any(cut_short_);
    if (cut_short_ && std::isnan(now.fitness))
      io::refuse("evolve", "the search was stopped before any run gave a result");
    if (objective_.runs_a_program() && std::isnan(now.fitness))
      io::refuse(io::shown(flags_.objective.program[0]), "no run of the first generation gave a result");
    if (now.generations == 0) objective_.note_constant_output();
    if (flags_.trace && run_.leads()) trace(now);
    if (history_) history_->write(history_line(now));
    if (objective_.runs_a_program() || seconds() - saved_at_ >= flags_.checkpoint_seconds) save();
    const auto share = [](Index done, std::optional<Index> limit) {
      return limit ? static_cast<double>(done) / static_cast<double>(*limit + 1) : 0;
    };
    run_.show_progress("evolving", std::max({share(now.generations, options_.generations),
                                             share(now.evaluations, options_.evaluations),
                                             seconds() / options_.seconds.value_or(HUGE_VAL)}));
    return !Interruption::has_come() && !cut_short_;
  }

  Run& run_;
  const EvolveFlags& flags_;
  const Unknowns& unknowns_;
  std::FILE* trace_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Objective objective_;
  EvolveOptions options_;
  std::vector<double> reference_;
  Index size_;
  bool resumed_;
  Population<Gene> population_;
  std::optional<OutputFile> history_;
  std::atomic<bool> cut_short_ = false;
  double saved_at_ = 0;
};

Exit run_evolve(const EvolveFlags& flags, const CommonFlags& common) {
  Run run(common);
  run.enter(Phase::prepare);
  const Unknowns unknowns(flags.unknowns);
  if (flags.operators.options().mutation == Mutation::flip)
    return Search<Word>(run, flags, common, unknowns, unknowns.bit_space()).run();
  return Search<double>(run, flags, common, unknowns, unknowns.mixed_space()).run();
}

}  // namespace

Command evolve_command() {
  const auto flags = std::make_shared<EvolveFlags>();
  EvolveOptions& limits = flags->limits;
  const std::vector<Flag> own{
      {"--population", &flags->population, "Default: 100 to 500 an island, or 12 for a program"},
      {"--seed", &flags->seed, "The same seed gives the same search (default 0)"},
      {"--generations", &limits.generations, "Stop after this many"},
      {"--evaluations", &limits.evaluations, "Stop before passing this many"},
      {"--seconds", &limits.seconds, "Stop after this long"},
      {"--stagnation", &limits.stagnation, "Stop after this many generations without a gain"},
      {"--good-enough", &limits.good_enough, "Stop at this fitness"},
      {"--checkpoint", OutputPath{&flags->checkpoint}, "Save the search here, and go on from it if it exists"},
      {"--checkpoint-seconds", &flags->checkpoint_seconds,
       "Between saves (default 10; a program's search is saved every generation)", "", "--checkpoint"},
      {"--history", OutputPath{&flags->history}, "Write a row of CSV for each generation"},
      {"--trace", &flags->trace, "Print every individual of every generation"},
      {"--reference", &flags->reference,
       "A poor value of each objective, the maximised first, between commas, for the front's hypervolume"}};
  return {"evolve",
          "Optimise formulas, or what a program prints, by evolution",
          Writes::table,
          joined({flags->objective.table(), flags->unknowns.table(), own, flags->operators.table()}),
          [flags](const CommonFlags& common) { return run_evolve(*flags, common); },
          Reads::no_text};
}

}  // namespace incerta::cli
