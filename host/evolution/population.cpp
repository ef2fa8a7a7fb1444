#include "host/evolution/population.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "host/core/memory/machine_limits.hpp"
#include "host/evolution/checkpoint.hpp"
#include "kernels/core/memory.hpp"
#include "kernels/evolution/permutation.hpp"

namespace incerta {
namespace {

template <class Gene>
AnySpace any_space(const Space<Gene>& space) {
  if constexpr (is_bits<Gene> || std::is_same_v<Gene, Item>) {
    return {gene_type<Gene>, space.genes};
  } else {
    AnySpace any{.type = gene_type<Gene>,
                 .genes = std::ssize(space.lower),
                 .lower = {space.lower.begin(), space.lower.end()},
                 .upper = {space.upper.begin(), space.upper.end()},
                 .kinds = space.kinds};
    if (any.kinds.empty() && std::is_integral_v<Gene>) any.kinds.assign(any.genes, GeneKind::integer);
    return any;
  }
}

// Why a gene's bounds or kind are invalid, or null if they are valid.
const char* reason_to_refuse(const AnySpace& space, Index gene) {
  const double lower = space.lower[gene];
  const double upper = space.upper[gene];
  const GeneKind kind = space.kinds.empty() ? GeneKind::real : space.kinds[gene];
  if (!(lower <= upper && std::isfinite(upper - lower))) return "bounds must be finite, with lower <= upper,";
  if (kind < GeneKind::integer && space.type == GeneType::integers) return "an integer gene cannot be real";
  if (kind == GeneKind::log_real && lower <= 0) return "log-scaled bounds must be positive";
  const double exact = space.type == GeneType::floats ? 0x1p24 : 0x1p53;
  if (kind >= GeneKind::integer &&
      (lower != std::floor(lower) || upper != std::floor(upper) || lower < -exact || upper > exact))
    return "bounds must be whole numbers that the gene's type holds exactly";
  return nullptr;
}

void require_space(const AnySpace& space) {
  require_between("the number of genes", space.genes, 1, INT32_MAX);
  if (!space.has_numbers()) return;
  require(space.lower.size() == space.upper.size(), "there must be as many lower bounds as upper bounds");
  require(space.kinds.empty() || space.kinds.size() == space.lower.size(),
          "there must be a kind for each gene, or none");
  for (Index gene = 0; gene < space.genes; ++gene) {
    if (const char* reason = reason_to_refuse(space, gene))
      throw Error(ErrorCode::invalid_argument, reason, {{"gene", gene}});
  }
}

template <class Real>
Array<std::byte> real_limits_of(Context& ctx, const AnySpace& space) {
  std::vector<Real> limits(space.lower.begin(), space.lower.end());
  limits.insert(limits.end(), space.upper.begin(), space.upper.end());
  for (Index gene = 0; gene < space.genes; ++gene) {
    if (!space.kinds.empty() || !std::isfinite(limits[space.genes + gene] - limits[gene])) return {};
  }
  const auto bytes = std::as_bytes(std::span(limits));
  return upload(ctx, View<const std::byte>(bytes.data(), {std::ssize(bytes)}));
}

PermutationJob permutation_job(PermutationJob::Task task, const PopulationState& state, const Generation& generation,
                               Range rows, FaultSink faults) {
  PermutationJob job{.task = task, .breeding = {}, .rows = rows, .workspace = nullptr, .faults = faults};
  job.breeding.seed = state.seed;
  job.breeding.genes = static_cast<std::uint32_t>(state.space.genes);
  job.breeding.children = generation.genomes.data;
  return job;
}

}  // namespace

PopulationState::PopulationState(Context& ctx, AnySpace genes, Index individuals, std::uint64_t run_seed)
    : space(std::move(genes)), size(individuals), seed(run_seed) {
  require_between("the population's size", size, 1, INT32_MAX);
  require_space(space);
  if (std::ranges::count(space.kinds, GeneKind::real) == space.genes) space.kinds.clear();
  constexpr double stored_generations = 3;
  constexpr Index score_bytes = 64;  // An allowance for what a row holds beside its genome.
  constexpr double most_unchecked_bytes = 1e8;
  const double bytes =
      stored_generations * static_cast<double>(size) * static_cast<double>(4 * space.words() + score_bytes);
  if (ctx.backend() == Backend::cpu && bytes > most_unchecked_bytes) {
    require_host_memory("the population", bytes);
  }
  lower = upload(ctx, view(space.lower));
  upper = upload(ctx, view(space.upper));
  if (!space.kinds.empty()) kinds = upload(ctx, view(space.kinds));
  current.genomes = Array<std::uint32_t, 2>(ctx, {size, space.words()});
  if (space.type == GeneType::floats) real_limits = real_limits_of<float>(ctx, space);
  if (space.type == GeneType::doubles) real_limits = real_limits_of<double>(ctx, space);
  best_so_far = Array<BestSoFar>(ctx, {1});
  best = Array<std::uint32_t>(ctx, {space.words()});
  dispatch(ctx, [&](auto backend) {
    set_zero(backend, best_so_far.data, 1);
    set_zero(backend, best.data, best.size());
  });
}

void PopulationState::allocate(Context& ctx, Generation& generation, Index goals) const {
  if (generation.genomes.size() == 0) generation.genomes = Array<std::uint32_t, 2>(ctx, {size, space.words()});
  if (generation.objectives.shape[1] != goals) generation.objectives = Array<double, 2>(ctx, {size, goals});
  if (generation.jde.size() > 0) return;
  generation.violations = Array<double>(ctx, {size});
  generation.keys = Array<FitnessKey>(ctx, {size});
  generation.jde = Array<JdeParameters>(ctx, {size});
  dispatch(ctx, [&](auto backend) { set_zero(backend, generation.jde.data, size); });
}

void PopulationState::allocate_cma(Context& ctx, bool is_diagonal) {
  is_cma_diagonal = is_diagonal;
  cma_rows = Array<double>(ctx, {cma_distribution().size()});
  cma_status = Array<CmaStatus>(ctx, {1});
  dispatch(ctx, [&](auto backend) {
    set_zero(backend, cma_rows.data, cma_rows.size());
    set_zero(backend, cma_status.data, 1);
  });
}

void PopulationState::draw(Context& ctx, const Generation& generation, Range rows, Index number) const {
  dispatch(ctx, [&](auto backend) {
    with_gene_type(space.type, [&]<class Gene>(Gene /*type*/) {
      if constexpr (std::is_same_v<Gene, Item>) {
        PermutationJob job = permutation_job(PermutationJob::Task::draw, *this, generation, rows, {});
        job.breeding.generation = static_cast<std::uint32_t>(number);
        permute(backend, job);
      } else {
        for_each_index(backend, rows.count * space.width(),
                       DrawGenes<Gene>{.bounds = bounds(),
                                       .seed = seed,
                                       .generation = static_cast<std::uint32_t>(number),
                                       .first = rows.first * space.width(),
                                       .genomes = generation.genes<Gene>().data});
      }
    });
  });
}

void PopulationState::check(Context& ctx, const Generation& generation, Range rows, FaultSink faults) const {
  dispatch(ctx, [&](auto backend) {
    if (space.type == GeneType::items)
      return permute(backend, permutation_job(PermutationJob::Task::check, *this, generation, rows, faults));
    with_gene_type(space.type, [&]<class Gene>(Gene /*type*/) {
      const View<Gene, 2> own = generation.genes<Gene>().slice(0, rows.first, rows.count);
      for_each_index(
          backend, own.size(),
          CopyCheckedGenes<Gene>{
              .bounds = bounds(), .given = own, .genomes = own.data, .faults = faults.shifted(rows.first, 0)});
    });
  });
}

template <class Gene>
Population<Gene>::Population(Context& ctx, const Space<Gene>& space, Index size, std::uint64_t seed)
    : state_(std::make_unique<PopulationState>(ctx, any_space(space), size, seed)) {
  state_->draw(ctx, state_->current, {0, size}, 0);
  dispatch(ctx, [](auto backend) { wait(backend); });
}

template <class Gene>
Population<Gene>::Population(Context& ctx, const Space<Gene>& space, const View<const Gene, 2>& genomes,
                             std::uint64_t seed)
    : state_(std::make_unique<PopulationState>(ctx, any_space(space), genomes.shape[0], seed)) {
  const View<Gene, 2> own = state_->current.genes<Gene>();
  require_view(ctx, "genomes", genomes, own.shape);
  const FaultCheck check(ctx, Checks::immediate);
  const FaultSink faults = check.sink(state_->space.genes);
  dispatch(ctx, [&](auto backend) {
    for_each_index(
        backend, own.size(),
        CopyCheckedGenes<Gene>{.bounds = state_->bounds(), .given = genomes, .genomes = own.data, .faults = faults});
  });
  if constexpr (std::is_same_v<Gene, Item>) state_->check(ctx, state_->current, {0, state_->size}, faults);
  check.verify();
}

template <class Gene>
Population<Gene>::Population(std::unique_ptr<PopulationState> state) : state_(std::move(state)) {}
template <class Gene>
Population<Gene>::Population(Population&& other) noexcept = default;
template <class Gene>
Population<Gene>& Population<Gene>::operator=(Population&& other) noexcept = default;
template <class Gene>
Population<Gene>::~Population() = default;

template <class Gene>
void Population<Gene>::save(Context& ctx, const std::string& path, const std::string& label) const {
  write_checkpoint(ctx, *state_, path, label);
}

template <class Gene>
Population<Gene> Population<Gene>::load(Context& ctx, const std::string& path, const std::string& label) {
  return Population(read_checkpoint(ctx, gene_type<Gene>, path, label));
}

template <class Gene>
View<const Gene, 2> Population<Gene>::genomes() const {
  return state_->current.genes<Gene>();
}

template <class Gene>
View<const Gene> Population<Gene>::best() const {
  return {reinterpret_cast<const Gene*>(state_->best.data), {state_->space.width()}, state_->best.device};
}

template <class Gene>
View<const double, 2> Population<Gene>::objectives() const {
  return state_->current.objectives.slice(0, 0, violation().size());
}

template <class Gene>
View<const double> Population<Gene>::fitness() const {
  const View<const double, 2> all = objectives();
  return {all.data, {all.shape[0]}, {all.shape[1]}, all.device};
}

template <class Gene>
View<const double> Population<Gene>::violation() const {
  return state_->current.violations.slice(0, 0, state_->evaluations > 0 ? state_->size : 0);
}

template class Population<Word>;
template class Population<float>;
template class Population<double>;
template class Population<std::int32_t>;
template class Population<Item>;

}  // namespace incerta
