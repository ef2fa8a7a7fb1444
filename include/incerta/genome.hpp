#pragma once

// The sets of genomes that can be searched. The type of a gene says which kind of set it is.

#include <cstdint>
#include <utility>
#include <vector>

#include "incerta/attributes.hpp"
#include "incerta/view.hpp"

namespace incerta {

/// 64 genes of a bit genome: gene g is bit g % 64 of word g / 64. Bits past the last gene are always 0.
using Word = std::uint64_t;
/// A gene of a permutation.
using Item = std::uint32_t;

INCERTA_HOST_DEVICE inline int count_ones(Word word) {
#ifdef __CUDA_ARCH__
  return __popcll(word);
#else
  return __builtin_popcountll(word);
#endif
}

enum class GeneKind : std::uint8_t {
  real,
  /// A positive real that is drawn and varied by its logarithm.
  log_real,
  integer,
  /// A whole number whose order means nothing.
  category,
};

/// Numbers within bounds. `Gene` is float, double or std::int32_t.
template <class Gene>
struct Space {
  /// The least and greatest value of each gene.
  std::vector<Gene> lower, upper;
  /// Empty if every gene is of its type's own kind.
  std::vector<GeneKind> kinds;

  Space(std::vector<Gene> least, std::vector<Gene> greatest) : lower(std::move(least)), upper(std::move(greatest)) {}
  Space(Index genes, Gene least, Gene greatest)
      : lower(static_cast<std::size_t>(genes > 0 ? genes : 0), least), upper(lower.size(), greatest) {}
};

template <>
struct Space<Word> {
  Index genes = 0;
};

template <>
struct Space<Item> {
  Index genes = 0;
};

using Bits = Space<Word>;
/// Orders of the items 0 to genes - 1.
using Permutations = Space<Item>;
using Integers = Space<std::int32_t>;
template <class Real>
using Reals = Space<Real>;

/// Genes of several kinds, each held as a double: `Mixed().real(0, 1).log_real(1e-5, 1).integer(1, 8).category(3)`.
struct Mixed : Space<double> {
  Mixed() : Space(0, 0, 0) {}

  Mixed& add(GeneKind kind, double least, double greatest) {
    kinds.push_back(kind);
    lower.push_back(least);
    upper.push_back(greatest);
    return *this;
  }
  Mixed& real(double least, double greatest) { return add(GeneKind::real, least, greatest); }
  Mixed& log_real(double least, double greatest) { return add(GeneKind::log_real, least, greatest); }
  Mixed& integer(Index least, Index greatest) {
    return add(GeneKind::integer, static_cast<double>(least), static_cast<double>(greatest));
  }
  /// Adds a category, with values from 0 to count - 1.
  Mixed& category(Index count) { return add(GeneKind::category, 0, static_cast<double>(count - 1)); }
};

}  // namespace incerta
