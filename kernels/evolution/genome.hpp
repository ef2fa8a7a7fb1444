#pragma once

// How genomes are laid out, drawn at random and checked.

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "incerta/evolution.hpp"
#include "kernels/core/fault.hpp"
#include "kernels/core/indexing.hpp"
#include "kernels/core/random_streams.hpp"

namespace incerta::inline evolution {

template <class Gene>
inline constexpr bool is_bits = std::is_same_v<Gene, Word>;
template <class Gene>
inline constexpr int genes_per_element = is_bits<Gene> ? 64 : 1;

/// The `count` lowest bits, for any `count`.
INCERTA_HOST_DEVICE inline Word low_bits(Index count) {
  return count >= 64 ? ~Word{0} : (Word{1} << larger<Index>(count, 0)) - 1;
}

/// A `Space` on the back end's device.
struct GeneBounds {
  Index genes;
  /// The elements of a genome: its words for bits, and otherwise its genes.
  Index width;
  /// [genes], for numbers. `kinds` is null if all are real.
  const double* lower;
  const double* upper;
  const GeneKind* kinds;
  /// The lower and then the upper bounds as genes, if all are real and the genes' type holds their ranges. Else null.
  const void* limits;

  template <class Real>
  [[nodiscard]] INCERTA_HOST_DEVICE const Real* real_limits() const {
    return static_cast<const Real*>(limits);
  }

  [[nodiscard]] INCERTA_HOST_DEVICE GeneKind kind(Index gene) const {
    return kinds != nullptr ? kinds[gene] : GeneKind::real;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE bool is_whole(Index gene) const { return kind(gene) >= GeneKind::integer; }
  [[nodiscard]] INCERTA_HOST_DEVICE double clamped(double value, Index gene) const {
    return smaller(larger(value, lower[gene]), upper[gene]);
  }

  /// A value on the scale along which its gene varies: the value itself, or its logarithm.
  [[nodiscard]] INCERTA_HOST_DEVICE double on_scale(double value, Index gene) const {
    return kind(gene) == GeneKind::log_real ? std::log(value) : value;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE double range(Index gene) const {
    return on_scale(upper[gene], gene) - on_scale(lower[gene], gene);
  }
  /// The gene that lies this far from `value` on its scale. A distance of 0 changes nothing.
  [[nodiscard]] INCERTA_HOST_DEVICE double moved(double value, double distance, Index gene) const {
    if (kind(gene) == GeneKind::log_real) return clamped(value * std::exp(distance / 2) * std::exp(distance / 2), gene);
    return clamped(value + (is_whole(gene) ? std::round(distance) : distance), gene);
  }
  /// The gene that a uniform number from 0 to 1 stands for.
  [[nodiscard]] INCERTA_HOST_DEVICE double drawn(double unit, Index gene) const {
    return moved(lower[gene], is_whole(gene) ? std::floor(unit * (range(gene) + 1)) : unit * range(gene), gene);
  }
  /// Any category but `value`, if there is one.
  [[nodiscard]] INCERTA_HOST_DEVICE double other_category(double value, std::uint32_t bits, Index gene) const {
    const double other = lower[gene] + std::floor(to_uniform(bits) * range(gene));
    return clamped(other >= value ? other + 1 : other, gene);
  }
};

/// Per element of the population, from `first`: a uniform draw.
template <class Gene>
struct DrawGenes {
  GeneBounds bounds;
  std::uint64_t seed;
  std::uint32_t generation;
  Index first;
  Gene* genomes;

  INCERTA_HOST_DEVICE void operator()(Index element) const {
    const Index at = first + element;
    const Index column = at % bounds.width;
    const PhiloxBlock block =
        philox(seed, {static_cast<std::uint32_t>(column), static_cast<std::uint32_t>(at / bounds.width), generation,
                      first_genes_stream});
    const Word bits = Word{block.y} << 32 | block.x;
    if constexpr (is_bits<Gene>) {
      genomes[at] = bits & low_bits(bounds.genes - 64 * column);
    } else {
      genomes[at] = static_cast<Gene>(bounds.drawn(static_cast<double>(bits >> 11) * 0x1p-53, column));
    }
  }
};

/// Per element: copies the caller's value, which must be in the space. The copy may be onto itself. A value that is
/// refused is also reset, since a fitness may see it before the host hears of it.
template <class Gene>
struct CopyCheckedGenes {
  GeneBounds bounds;
  View<const Gene, 2> given;
  Gene* genomes;
  FaultSink faults;

  INCERTA_HOST_DEVICE void operator()(Index at) const {
    const Index individual = at / given.shape[1];
    const Index column = at % given.shape[1];
    Gene value = given(individual, column);
    if constexpr (is_bits<Gene>) {
      const Word mask = low_bits(bounds.genes - 64 * column);
      if ((value & ~mask) != 0) faults.report(Fault::gene_out_of_bounds, individual, bounds.genes);
      value &= mask;
    } else if constexpr (!std::is_same_v<Gene, Item>) {
      const auto number = static_cast<double>(value);
      if (bounds.clamped(number, column) != number || (bounds.is_whole(column) && number != std::floor(number))) {
        faults.report(Fault::gene_out_of_bounds, individual, column);
        value = static_cast<Gene>(bounds.lower[column]);
      }
    }
    genomes[at] = value;
  }
};

}  // namespace incerta::inline evolution
