#include "host/evolution/population.hpp"

#include <cmath>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "kernels/core/memory.hpp"

namespace incerta {
namespace {

Index checked_genes(const Bits& space) { return space.genes; }

template <class Real>
Index checked_genes(const Reals<Real>& space) {
  require(space.lower.size() == space.upper.size(), "there must be as many lower bounds as upper bounds");
  for (std::size_t gene = 0; gene < space.lower.size(); ++gene) {
    const double range = static_cast<double>(space.upper[gene]) - space.lower[gene];
    if (!(range >= 0 && std::isfinite(range))) {
      throw Error(ErrorCode::invalid_argument, "bounds must be finite, with lower <= upper,",
                  {{"gene", static_cast<Index>(gene)}});
    }
  }
  return std::ssize(space.lower);
}

}  // namespace

template <class Gene>
Population<Gene>::State::State(Context& ctx, const Space<Gene>& space, Index individuals, std::uint64_t run_seed)
    : size(individuals), genes(checked_genes(space)), seed(run_seed) {
  require_between("the population's size", size, 1, INT32_MAX);
  require_between("the number of genes", genes, 1, INT32_MAX);
  if constexpr (!is_bits<Gene>) {
    lower = upload(ctx, view(space.lower));
    upper = upload(ctx, view(space.upper));
  }
  const Index width = bounds().width();
  for (Generation<Gene>* generation : {&current, &next}) {
    *generation = {{ctx, {size, width}}, {ctx, {size}}, {ctx, {1}}, {ctx, {1}}};
    dispatch(ctx, [&](auto backend) { set_zero(backend, generation->record.data, 1); });
  }
  best = Array<Gene>(ctx, {width});
}

template <class Gene>
Population<Gene>::Population(Context& ctx, const Space<Gene>& space, Index size, std::uint64_t seed)
    : state_(std::make_unique<State>(ctx, space, size, seed)) {
  const Array<Gene, 2>& genomes = state_->current.genomes;
  dispatch(ctx, [&](auto backend) {
    for_each_index(backend, genomes.size(), DrawGenes<Gene>{state_->bounds(), seed, genomes.data});
    wait(backend);
  });
}

template <class Gene>
Population<Gene>::Population(Context& ctx, const Space<Gene>& space, const View<const Gene, 2>& genomes,
                             std::uint64_t seed)
    : state_(std::make_unique<State>(ctx, space, genomes.shape[0], seed)) {
  const Array<Gene, 2>& own = state_->current.genomes;
  require_view(ctx, "genomes", genomes, own.shape);
  const FaultCheck check(ctx, Checks::immediate);
  dispatch(ctx, [&](auto backend) {
    for_each_index(backend, own.size(),
                   AdoptGenes<Gene>{state_->bounds(), genomes, own.data, check.sink(state_->genes)});
  });
  check.verify();
}

template <class Gene>
Population<Gene>::Population(Population&& other) noexcept = default;
template <class Gene>
Population<Gene>& Population<Gene>::operator=(Population&& other) noexcept = default;
template <class Gene>
Population<Gene>::~Population() = default;

template <class Gene>
View<const Gene, 2> Population<Gene>::genomes() const {
  return state_->current.genomes;
}

template <class Gene>
View<const double> Population<Gene>::fitness() const {
  return state_->current.fitness.slice(0, 0, state_->goal ? state_->size : 0);
}

template class Population<Word>;
template class Population<float>;
template class Population<double>;

}  // namespace incerta
