#include "incerta/io/optimize.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "host/core/budget.hpp"
#include "host/io/file/words.hpp"
#include "host/objective/history.hpp"
#include "host/objective/objective.hpp"
#include "incerta/array.hpp"
#include "incerta/output_file.hpp"

namespace incerta::io {
namespace {

// The label lists all that a population's future depends on. Checkpoints hold it, so its form cannot change.
std::string checkpoint_label(const Problem& problem, const EvolveOptions& options, Index size) {
  const auto word = [](auto value, const std::vector<std::string>& words) {
    const auto place = static_cast<std::size_t>(value);
    if (place >= words.size())
      refuse_usage("a problem's variables are no permutation, so they take none of its operators");
    return words[place];
  };
  std::string label = fmt::format(
      "maximize {} minimize {} subject to {} within {} over {} {} {} {} by {}, population {}, seed {}, operators ",
      problem.maximize, problem.minimize, problem.subject_to, problem.tolerance, problem.real, problem.log_real,
      problem.integer, problem.choice, problem.program, size, static_cast<Index>(options.seed.value_or(0)));
  label += fmt::format("{} {} {} {} {} {} {} {} {} {} {} {} {} {} {}", word(options.algorithm, algorithm_words),
                       word(options.selection, selection_words), options.tournament_size.value_or(0),
                       word(options.crossover, crossover_words), options.crossover_rate.value_or(-1),
                       word(options.mutation, mutation_words), options.mutation_rate.value_or(-1),
                       options.mutation_scale, word(options.survival, survival_words), options.elites.value_or(-1),
                       word(options.constraints, constraint_words), options.penalty, options.islands,
                       options.migration_interval, options.migrants);
  if (options.rank_pressure == EvolveOptions().rank_pressure && !options.crossover_index && !options.mutation_index &&
      !options.differential_weight)
    return label;
  return label + fmt::format(" {} {} {} {}", options.rank_pressure, options.crossover_index.value_or(-1),
                             options.mutation_index.value_or(-1), options.differential_weight.value_or(-1));
}

Index population_size(const Problem& problem, const OptimizeOptions& options, Index variables) {
  constexpr Index per_variable = 10;
  constexpr Index fewest_for_formulas = 100;
  constexpr Index most_for_formulas = 500;
  constexpr Index for_a_program = 12;
  constexpr Index most_islands = 1 << 20;
  const Index per_island = problem.program.empty()
                               ? std::clamp(per_variable * variables, fewest_for_formulas, most_for_formulas)
                               : for_a_program;
  return options.population.value_or(std::clamp<Index>(options.evolve.islands, 1, most_islands) * per_island);
}

void require_reference(const std::vector<double>& reference, std::size_t goals) {
  const bool fits = reference.size() == goals && goals >= 2 && goals <= 3 &&
                    std::ranges::all_of(reference, [](double value) { return std::fabs(value) <= 1e100; });
  if (!reference.empty() && !fits) refuse_option("reference", "takes a number for each of two or three objectives");
}

template <class Gene>
class Search {
 public:
  Search(Context& ctx, Communicator& communicator, const Problem& problem, const OptimizeOptions& options,
         const Variables& variables, const Space<Gene>& space)
      : ctx_(ctx),
        communicator_(communicator),
        problem_(problem),
        options_(options),
        variables_(variables),
        budget_(options.evolve.seconds, std::nullopt),
        objective_(
            ctx, communicator, problem, variables, [this] { return should_cut_short(); },
            [this](const Message& message) { notice(message); }),
        size_(population_size(problem, options, variables.size())),
        label_(checkpoint_label(problem, options.evolve, size_)),
        is_resumed_(communicator.any(!options.checkpoint.empty() &&
                                     type_of_path(options.checkpoint) != std::filesystem::file_type::not_found)),
        population_(is_resumed_ ? Population<Gene>::load(ctx, options.checkpoint, label_)
                                : Population<Gene>(ctx, space, size_, options.evolve.seed.value_or(0))) {
    require_reference(options.reference, objective_.goals().size());
    if (!is_resumed_ && size_ > options.evolve.evaluations.value_or(size_))
      refuse_option("evaluations", "is less than the first generation, of {}; lower [[population]]", size_);
    if (!options.history.empty() && is_root()) history_.emplace(options.history);
    if (!is_resumed_) save();  // A bad path should not wait for the first generation.
  }

  OptimizeResult run() {
    const Fitness<Gene> fitness = [this](Context& worker, const Batch<Gene>& batch) { evaluate(worker, batch); };
    EvolveOptions search = evolve_options();
    Index next_generation = 0;
    if (population_.fitness().size() > 0) {
      EvolveOptions look_only = search;
      look_only.generations = 0;
      const EvolveProgress done = evolve(ctx_, communicator_, fitness, population_, look_only);
      if (is_root()) notice(fmt::format("going on from generation {} in {}", done.generations, options_.checkpoint));
      if (search.generations > 0) search.generations = std::max<Index>(0, *search.generations - done.generations);
      if (search.evaluations > 0) search.evaluations = std::max<Index>(0, *search.evaluations - done.evaluations);
      next_generation = done.generations + 1;
    }
    if (history_) history_->write(history_before(options_.history, next_generation));

    search.progress = [this](double share, const EvolveProgress& now) { return after_generation(share, now); };
    const EvolveResult<Gene> found = evolve(ctx_, communicator_, fitness, population_, search);
    save();
    OptimizeResult result = result_of(found);
    if (history_) history_->commit();
    return result;
  }

 private:
  [[nodiscard]] bool is_root() const { return communicator_.rank() == 0; }
  [[nodiscard]] bool has_program() const { return !problem_.program.empty(); }

  void notice(const Message& message) const {
    if (options_.on_notice) options_.on_notice(message);
  }

  bool should_cut_short() {
    if (options_.abandon && options_.abandon()) is_abandoned_ = true;
    if (is_abandoned_ || (has_program() && budget_.is_out_of_time())) is_cut_short_ = true;
    return is_cut_short_;
  }

  [[nodiscard]] EvolveOptions evolve_options() const {
    // The register machine takes rows sixteen at a time.
    constexpr Index formula_batch = 64;
    EvolveOptions search = options_.evolve;
    search.goals = objective_.goals();
    search.batch_size = has_program() ? size_ : formula_batch * std::clamp<Index>(size_ / 1024, 1, 8);
    search.progress = {};
    search.whole_generations = search.whole_generations || has_program();
    const bool needs_each_generation =
        has_program() || !options_.history.empty() || options_.on_generation || search.stagnation || search.good_enough;
    if (!needs_each_generation)
      search.report_interval = std::max(search.report_interval, report_interval_on(ctx_.backend()));
    return with_default_limits(search, has_program() ? FitnessCost::costly : FitnessCost::cheap,
                               options_.population.value_or(0));
  }

  // A generation that was cut short has individuals that were never tried, so it is not kept.
  void save() {
    if (!options_.checkpoint.empty() && !is_cut_short_ && is_root())
      population_.save(ctx_, options_.checkpoint, label_);
    saved_at_ = budget_.seconds_spent();
  }

  // Decodes genomes [rows, genes or words] into [rows, variables].
  [[nodiscard]] std::vector<double> decoded(const std::vector<Gene>& genomes) const {
    const Index width = population_.genomes().shape[1];
    std::vector<double> genes(std::ssize(genomes) / width * variables_.size());
    for (Index row = 0; row < std::ssize(genomes) / width; ++row)
      variables_.decode(&genomes[row * width], &genes[row * variables_.size()]);
    return genes;
  }

  [[nodiscard]] std::vector<Individual> individuals(const std::vector<Gene>& genomes,
                                                    const std::vector<double>& objectives) const {
    const std::vector<double> genes = decoded(genomes);
    const Index count = variables_.size();
    const Index goals = std::ssize(objective_.goals());
    std::vector<Individual> all(std::ssize(genes) / count);
    for (Index row = 0; row < std::ssize(all); ++row) {
      all[row].genes.assign(genes.begin() + row * count, genes.begin() + (row + 1) * count);
      all[row].objectives.assign(objectives.begin() + row * goals, objectives.begin() + (row + 1) * goals);
      if constexpr (std::is_same_v<Gene, Word>) {
        const Word* genome = &genomes[row * population_.genomes().shape[1]];
        const Index bits = variables_.bit_space().genes;
        for (Index bit = 0; bit < bits; ++bit) all[row].bits += (genome[bit / 64] >> bit % 64 & 1) != 0 ? '1' : '0';
      }
    }
    return all;
  }

  // The objectives of a batch that is abandoned stay NaN.
  void evaluate(Context& worker, const Batch<Gene>& batch) {
    if (!has_program() && should_cut_short()) return;
    if constexpr (std::is_same_v<Gene, double>) {
      if (!has_program()) return objective_.formulas()(worker, batch);
    }
    objective_.evaluate(
        worker, decoded(download(worker, batch.genomes)),
        {.genomes = {}, .objectives = batch.objectives, .fitness = batch.fitness, .violation = batch.violation});
  }

  void show_generation(const EvolveProgress& now) const {
    std::vector<Individual> all =
        individuals(download(ctx_, population_.genomes()), download(ctx_, population_.objectives()));
    const std::vector<double> violations = download(ctx_, population_.violation());
    for (std::size_t row = 0; row < all.size(); ++row) all[row].violation = violations[row];
    options_.on_generation(variables_.list(), now, all);
  }

  bool after_generation(double share, const EvolveProgress& now) {
    is_cut_short_ = communicator_.any(is_cut_short_);
    if (is_cut_short_ && std::isnan(now.fitness))
      throw Error(ErrorCode::invalid_data, "the search was stopped before any run gave a result", {},
                  {Reason::stopped});
    if (ProgramRuns* program = objective_.program()) {
      if (std::isnan(now.fitness)) refuse(shown(problem_.program[0]), "no run of the first generation gave a result");
      if (now.generations == 0 && program->is_output_constant() && is_root())
        notice("every run so far gave the same `output`; make the program print its result last");
    }
    if (options_.on_generation && is_root()) show_generation(now);
    if (history_) history_->write(history_line(now));
    if (has_program() || budget_.seconds_spent() - saved_at_ >= options_.checkpoint_seconds) save();
    return options_.evolve.progress(share, now) && !is_cut_short_;
  }

  OptimizeResult result_of(const EvolveResult<Gene>& found) {
    OptimizeResult result;
    static_cast<EvolveProgress&>(result) = found;
    result.variables = variables_.list();
    result.population = size_;
    const bool is_timed_out = is_cut_short_ && !communicator_.any(is_abandoned_);
    result.stopped_by = is_timed_out ? Stop::seconds : found.stopped_by;
    if (const ProgramRuns* program = objective_.program()) {
      result.runs = communicator_.sum(program->runs());
      result.failures = communicator_.sum(program->failures());
    }
    const Index goals = std::ssize(objective_.goals());
    if (goals == 1) {
      result.best = individuals(found.best, {found.fitness});
      result.best[0].violation = found.violation;
      return result;
    }
    result.best = individuals(found.front, found.front_objectives);
    if (options_.reference.empty()) return result;
    const OnDevice<2> front(ctx_, view(found.front_objectives, {std::ssize(result.best), goals}));
    result.hypervolume = hypervolume(ctx_, *front, objective_.goals(), options_.reference);
    return result;
  }

  Context& ctx_;
  Communicator& communicator_;
  const Problem& problem_;
  const OptimizeOptions& options_;
  const Variables& variables_;
  Budget budget_;
  Objective objective_;
  Index size_;
  std::string label_;
  bool is_resumed_;
  Population<Gene> population_;
  std::optional<OutputFile> history_;
  std::atomic<bool> is_abandoned_ = false;
  std::atomic<bool> is_cut_short_ = false;
  double saved_at_ = 0;
};

}  // namespace

OptimizeResult optimize(Context& ctx, const Problem& problem, const OptimizeOptions& options) {
  Communicator alone;
  return optimize(ctx, alone, problem, options);
}

OptimizeResult optimize(Context& ctx, Communicator& communicator, const Problem& problem,
                        const OptimizeOptions& options) {
  OptimizeResult result;
  communicator.together([&] {
    const Variables variables(problem);
    result = options.evolve.mutation == Mutation::flip
                 ? Search<Word>(ctx, communicator, problem, options, variables, variables.bit_space()).run()
                 : Search<double>(ctx, communicator, problem, options, variables, variables.mixed_space()).run();
  });
  return result;
}

}  // namespace incerta::io
