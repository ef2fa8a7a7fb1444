#pragma once

// Markov chains: building one, and moving along it.

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "incerta/attributes.hpp"
#include "incerta/context.hpp"
#include "incerta/progress.hpp"
#include "incerta/view.hpp"

namespace incerta {

/// A sparse matrix on the host. Row i is the entries from offsets[i] to offsets[i + 1], in rising column.
struct SparseRows {
  std::vector<Index> offsets{0};
  std::vector<std::int32_t> columns{};
  std::vector<double> values{};

  [[nodiscard]] Index rows() const { return static_cast<Index>(offsets.size()) - 1; }
};

struct ChainOptions {
  /// The states are 0 .. states - 1, at most 2^31 - 1 of them. 0 takes as many as the input shows.
  Index states = 0;
  /// Takes counts, or rows on any scale. Otherwise a row must sum to within 1e-3 of 1. Either way it is rescaled.
  bool normalize = false;
  /// Makes a state with an empty row absorbing. Otherwise such a row is refused.
  bool absorb_dead_ends = false;
};

/// A row-stochastic matrix: entry (i, j) is the probability of a step from i to j. It never changes, so copies are
/// cheap and several contexts on its device may use it at once. It keeps no reference to the views, and building it
/// blocks.
/// The first call that needs a table on the device allocates it, so the stream of every context that has used a chain
/// must outlive the chain.
class INCERTA_API Chain {
 public:
  /// `matrix` is [states, states].
  static Chain from_dense(Context& ctx, const Input<2>& matrix, const ChainOptions& options = {});
  /// `rows`, `columns` and `values` are each [entries], and the first two hold integers. Repeated entries add up.
  static Chain from_entries(Context& ctx, const Input<1>& rows, const Input<1>& columns, const Input<1>& values,
                            const ChainOptions& options = {});
  /// `offsets` is [states + 1], and rises from 0 to the number of entries.
  static Chain from_csr(Context& ctx, const Input<1>& offsets, const Input<1>& columns, const Input<1>& values,
                        const ChainOptions& options = {});

  /// The maximum-likelihood chain: the steps seen from i to j, over all those seen from i. Sequence s is the states
  /// observed[offsets[s]] .. observed[offsets[s + 1] - 1]; without `offsets` there is one sequence.
  static Chain estimate(Context& ctx, const Input<1>& observed, const Input<1>& offsets = {},
                        const ChainOptions& options = {});

  [[nodiscard]] Index states() const;
  /// The rescaled matrix, without its zeros.
  [[nodiscard]] const SparseRows& transitions() const;

  struct Storage;
  /// For the library's own use.
  [[nodiscard]] const Storage& storage() const { return *storage_; }

 private:
  explicit Chain(std::shared_ptr<const Storage> storage);
  std::shared_ptr<const Storage> storage_;
};

/// Writes `before` * P^steps to `after`; both are [distributions, states], and may be one array. `before` may be on any
/// scale, but not negative. If `progress` stops it, the call returns false and `after` is
/// unspecified. Blocks. The same call gives the same bits, whatever the thread count.
INCERTA_API bool advance(Context& ctx, const Chain& chain, const Input<2>& before, Index steps, const Output<2>& after,
                         const Progress<>& progress = {});
/// `advance` for one distribution: `before` and `after` are [states].
INCERTA_API bool advance(Context& ctx, const Chain& chain, const Input<1>& before, Index steps, const Output<1>& after,
                         const Progress<>& progress = {});

struct SimulateOptions {
  std::uint64_t seed = 0;
  /// The number of the first path, so that several calls can draw different paths of one seed.
  Index first_path = 0;
};

/// Fills each row of `paths` [paths, steps + 1] with a walk from its state in `starts` [paths]. A walk depends only on
/// the seed, its number and its start: it is the same on both back ends, and a longer one extends it. Blocks.
INCERTA_API void simulate(Context& ctx, const Chain& chain, const Input<1>& starts, const View<std::int32_t, 2>& paths,
                          const SimulateOptions& options = {});

}  // namespace incerta
