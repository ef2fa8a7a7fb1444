#include "python/src/shared.hpp"

namespace incerta::python {

INCERTA_WORDS(Goal, maximize, minimize);
INCERTA_WORDS(GeneKind, real, log_real, integer, category);
INCERTA_WORDS(Algorithm, automatic, genetic, differential, cma_es, diagonal_cma_es);
INCERTA_WORDS(Selection, tournament, roulette, stochastic_universal, rank);
INCERTA_WORDS(Crossover, automatic, uniform, one_point, two_point, sbx, order, edge);
INCERTA_WORDS(Mutation, automatic, flip, gaussian, polynomial, swap, inversion);
INCERTA_WORDS(Survival, automatic, children, best, pairwise);
INCERTA_WORDS(Distances, euclidean, rounded_euclidean, matrix);
INCERTA_FIELDS(Mixed, lower, upper, kinds);
INCERTA_FIELDS(EvolveOptions, generations, evaluations, seconds, stagnation, good_enough, goals, algorithm, selection,
               tournament_size, rank_pressure, crossover, crossover_rate, crossover_index, mutation_index,
               differential_weight, mutation, mutation_rate, mutation_scale, survival, elites, islands,
               migration_interval, migrants, restarts, batch_size, seed, progress, whole_generations);
INCERTA_FIELDS(EvolveResult<double>, generations, evaluations, fitness, violation, best, front, front_objectives,
               stopped_by);
INCERTA_FIELDS(Knapsack, values, weights, capacities, counts);
INCERTA_WORDS(KnapsackMethod, automatic, exact, genetic);
INCERTA_FIELDS(KnapsackOptions, method, seconds, evaluations, seed, progress);
INCERTA_FIELDS(KnapsackResult, counts, value, upper_bound, optimal);
INCERTA_FIELDS(Market, means, covariance, prices);
INCERTA_FIELDS(PortfolioOptions, risk_aversion, max_risk, max_assets, min_weight, max_weight, budget, lot, seconds,
               evaluations, seed, progress);
INCERTA_FIELDS(Portfolio, weights, shares, cash, mean, risk, optimal);
INCERTA_WORDS(Fabric, gates, pla);
INCERTA_FIELDS(Configuration, fabric, cells);
INCERTA_FIELDS(CircuitOptions, start, shrink, seconds, evaluations, seed, progress);

namespace {

struct Search {
  Population<double> population;
  // What `ask` gave, until `tell`.
  Batch<double> asked{};
};

// `first` has genomes that replace the first of the random ones.
Search start_search(Context& ctx, const Mixed& space, std::optional<Index> size, std::uint64_t seed,
                    const View<const double, 2>& first) {
  Population<double> random(ctx, space, size.value_or(std::max(default_population, first.shape[0])), seed);
  if (first.data == nullptr) return {std::move(random)};
  const Array<double, 2> genomes = upload(ctx, random.genomes());
  copy(ctx, first, genomes.slice(0, 0, first.shape[0]));
  return {Population<double>(ctx, space, genomes, seed)};
}

Fitness<double> fitness_of(Call& call, const Callback& callback) {
  if (callback.address == 0) {
    return [&call, &callback](Context& ctx, const Batch<double>& batch) {
      callback(call, ctx, batch.genomes, batch.objectives, batch.violation);
    };
  }
  return [&callback](Context& /*ctx*/, const Batch<double>& batch) {
    const auto function = callback.compiled<double(const double*, Index, void*)>();
    for (Index row = 0; row < batch.genomes.shape[0]; ++row)
      batch.fitness(row) = function(&batch.genomes(row, 0), batch.genomes.shape[1], callback.user_data());
  };
}

// `on_generation` gets the result so far, and stops the search by returning True.
EvolveResult<double> run_search(Call& call, Held<Search> search, const Callback& objective, EvolveOptions options,
                                nb::handle on_generation) {
  if (on_generation.is_valid()) {
    options.progress = [&](double share, const EvolveProgress& state) {
      EvolveResult<double> so_far;
      static_cast<EvolveProgress&>(so_far) = state;
      if (!std::isnan(state.fitness)) so_far.best = download(call, search->population.best());
      const WithGil gil;
      return !call_python(on_generation, to_python(call, std::move(so_far))).is(Py_True) && call.report(share);
    };
  }
  return evolve(call, fitness_of(call, objective), search->population,
                with_default_limits(options, FitnessCost::cheap));
}

// Gives the number of genomes, for which Python then makes an array.
Index ask_search(Context& ctx, Held<Search> search, EvolveOptions options) {
  options.progress = {};
  search->asked = ask(ctx, search->population, options);
  return search->asked.genomes.shape[0];
}

EvolveResult<double> tell_search(Context& ctx, Held<Search> search, const View<const double, 2>& objectives,
                                 const View<const double>& violations) {
  copy(ctx, objectives, search->asked.objectives);
  if (violations.data != nullptr) copy(ctx, violations, search->asked.violation);
  search->asked = {};
  return tell(ctx, search->population);
}

auto find_tour(Context& ctx, const View<const double, 2>& cities, Distances distances, EvolveOptions options) {
  constexpr Index individuals = 40;
  options.goal = Goal::minimize;
  options.crossover = Crossover::edge;
  const TourSearch local_search(ctx, cities, distances);
  Population<Item> tours(ctx, Permutations{cities.shape[0]}, individuals, options.seed.value_or(0));
  EvolveResult<Item> result =
      evolve(ctx, nullptr, tours, with_default_limits(options, FitnessCost::cheap), local_search);
  return std::tuple(std::move(result.best), result.fitness);
}

auto search_circuit(Context& ctx, const io::PlaFile& file, const CircuitOptions& options) {
  const CircuitResult result = evolve_circuit(ctx, file.table, options);
  const io::NetlistText text(file, result.circuit);
  return std::tuple(std::ssize(result.circuit.gates), result.wrong_bits, text.equations(), text.verilog("circuit"));
}

// `entries` is [rows, outputs], and a negative one is a don't-care.
auto circuit_for_table(Context& ctx, const View<const std::int8_t, 2>& entries, std::vector<std::string> inputs,
                       std::vector<std::string> outputs, const CircuitOptions& options) {
  TruthTable table(static_cast<int>(inputs.size()), static_cast<int>(outputs.size()));
  for (Index row = 0; row < entries.shape[0]; ++row) {
    for (int output = 0; output < entries.shape[1]; ++output) {
      if (entries(row, output) >= 0) table.require(row, output, entries(row, output) > 0);
    }
  }
  return search_circuit(ctx, {table, std::move(inputs), std::move(outputs)}, options);
}

}  // namespace

void define_optimization(nb::module_& module) {
  define(module, "start_search", start_search, {"", "population", "seed"});
  define(module, "run_search", run_search);
  define(module, "ask", ask_search);
  define(
      module, "copy_asked", +[](Context& ctx, Held<const Search> search, const View<double, 2>& to) {
        copy(ctx, search->asked.genomes, to);
      });
  define(module, "tell", tell_search);
  define(
      module, "save_search",
      +[](Context& ctx, Held<const Search> search, const std::string& path, const std::string& label) {
        search->population.save(ctx, path, label);
      });
  define(
      module, "load_search", +[](Context& ctx, const std::string& path, const std::string& label) {
        return Search{Population<double>::load(ctx, path, label)};
      });
  define(module, "rank_fronts", rank_fronts);
  define(module, "hypervolume", hypervolume, {"", "", "reference"});
  define(module, "find_tour", find_tour, {"", "distances"});
  define(
      module, "solve_knapsack", +[](Context& ctx, const Knapsack& knapsack, const KnapsackOptions& options) {
        return solve_knapsack(ctx, knapsack, options);
      });
  define(
      module, "estimate_market",
      +[](Context& /*ctx*/, const View<const double, 2>& returns) { return estimate_market(returns); });
  define(module, "choose_portfolio", choose_portfolio);
  define(module, "efficient_front", efficient_front, {"", "", "points"});
  define(module, "circuit_for_table", circuit_for_table);
  define(
      module, "circuit_for_file",
      +[](Context& ctx, const std::string& path, const CircuitOptions& options, const io::ReadOptions& reading) {
        return search_circuit(ctx, io::read_pla(path, reading), options);
      });
}

}  // namespace incerta::python
