#pragma once

#include <cstdint>
#include <span>

#include "incerta/chain.hpp"
#include "kernels/graph/graph.hpp"

namespace incerta::inline markov {

using State = std::int32_t;

inline std::span<const State> columns_of(const SparseRows& matrix, Index row) {
  return {matrix.columns.data() + matrix.offsets[row], matrix.columns.data() + matrix.offsets[row + 1]};
}

/// Calls `visit(column, value)` for each entry of a row.
template <class Visit>
void for_each_entry(const SparseRows& matrix, Index row, const Visit& visit) {
  for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) visit(matrix.columns[at], matrix.values[at]);
}

inline void add_entry(SparseRows& matrix, Index column, double value) {
  matrix.columns.push_back(static_cast<State>(column));
  matrix.values.push_back(value);
}
inline void end_row(SparseRows& matrix) { matrix.offsets.push_back(std::ssize(matrix.columns)); }

/// Which side of a matrix the vector is on.
enum class Side { left, right };

/// The square `pattern` with these values, on the context's device, for `SparseProduct`.
Graph::Storage as_matrix(Context& ctx, const SparseRows& pattern, std::span<const double> values, Side side);

}  // namespace incerta::inline markov
