#pragma once

// How genomes are laid out, drawn at random and checked.

#include <cstdint>
#include <type_traits>

#include "incerta/evolution.hpp"
#include "kernels/core/fault.hpp"
#include "kernels/core/indexing.hpp"

namespace incerta {

/// The last word of a Philox counter, which keeps the operators' streams apart. 0 is the user's fitness.
enum Purpose : std::uint32_t { first_genes = 1, mating = 2, crossover_mask = 3, mutation = 4, gaussian_step = 5 };

template <class Gene>
inline constexpr bool is_bits = std::is_same_v<Gene, Word>;
template <class Gene>
inline constexpr int genes_per_element = is_bits<Gene> ? 64 : 1;

/// The `count` lowest bits, for any `count`.
INCERTA_HOST_DEVICE inline Word low_bits(Index count) {
  return count >= 64 ? ~Word{0} : (Word{1} << larger<Index>(count, 0)) - 1;
}

/// A `Space` on the back end's device.
template <class Gene>
struct GeneBounds {
  Index genes;
  /// [genes]; null for bits.
  const Gene* lower;
  const Gene* upper;

  [[nodiscard]] INCERTA_HOST_DEVICE Index width() const { return ceil_div(genes, genes_per_element<Gene>); }
  [[nodiscard]] INCERTA_HOST_DEVICE double range(Index gene) const {
    return static_cast<double>(upper[gene]) - lower[gene];
  }
  [[nodiscard]] INCERTA_HOST_DEVICE Gene clamped(double value, Index gene) const {
    return static_cast<Gene>(smaller<double>(larger<double>(value, lower[gene]), upper[gene]));
  }
};

/// Per element of the population: a uniform draw.
template <class Gene>
struct DrawGenes {
  GeneBounds<Gene> bounds;
  std::uint64_t seed;
  Gene* genomes;

  INCERTA_HOST_DEVICE void operator()(Index at) const {
    const Index column = at % bounds.width();
    const PhiloxBlock block = philox(
        seed, {static_cast<std::uint32_t>(column), static_cast<std::uint32_t>(at / bounds.width()), 0, first_genes});
    const Word bits = Word{block.y} << 32 | block.x;
    if constexpr (is_bits<Gene>) {
      genomes[at] = bits & low_bits(bounds.genes - 64 * column);
    } else {
      const double unit = static_cast<double>(bits >> 11) * 0x1p-53;
      genomes[at] = bounds.clamped(bounds.lower[column] + unit * bounds.range(column), column);
    }
  }
};

/// Per element of the population: the caller's value, which must be in the space.
template <class Gene>
struct AdoptGenes {
  GeneBounds<Gene> bounds;
  View<const Gene, 2> given;
  Gene* genomes;
  FaultSink faults;

  INCERTA_HOST_DEVICE void operator()(Index at) const {
    const Index individual = at / given.shape[1];
    const Index column = at % given.shape[1];
    const Gene value = genomes[at] = given(individual, column);
    if constexpr (is_bits<Gene>) {
      if ((value & ~low_bits(bounds.genes - 64 * column)) != 0)
        faults.report(Fault::gene_out_of_bounds, individual, bounds.genes);
    } else {
      if (!(value >= bounds.lower[column] && value <= bounds.upper[column]))
        faults.report(Fault::gene_out_of_bounds, individual, column);
    }
  }
};

}  // namespace incerta
