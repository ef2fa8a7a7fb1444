#pragma once

#include <optional>

#include "incerta/array.hpp"
#include "incerta/evolution.hpp"
#include "kernels/evolution/genome.hpp"
#include "kernels/evolution/ranking.hpp"

namespace incerta {

template <class Gene>
struct Generation {
  Array<Gene, 2> genomes;
  Array<double> fitness;
  Array<Candidate> leader;
  /// The best of this generation and all before it.
  Array<Record> record;
};

template <class Gene>
struct Population<Gene>::State {
  Index size = 0;
  Index genes = 0;
  std::uint64_t seed = 0;
  Array<Gene> lower;
  Array<Gene> upper;
  /// Children are made in `next`, and the two are swapped only when a generation is whole.
  Generation<Gene> current;
  Generation<Gene> next;
  Array<Gene> best;
  Index generations = 0;
  Index evaluations = 0;
  /// Set once the first generation has been evaluated.
  std::optional<Goal> goal;

  State(Context& ctx, const Space<Gene>& space, Index individuals, std::uint64_t run_seed);

  [[nodiscard]] GeneBounds<Gene> bounds() const { return {genes, lower.data, upper.data}; }
};

}  // namespace incerta
