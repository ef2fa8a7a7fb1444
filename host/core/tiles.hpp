#pragma once

// Taking a large job a tile at a time.

#include <algorithm>
#include <vector>

#include "incerta/progress.hpp"
#include "kernels/core/indexing.hpp"

namespace incerta {

/// About how many values a tile of draws holds.
inline constexpr Index values_per_tile = Index{1} << 22;

/// Throws when a progress callback stops a call that has no partial result to give.
[[noreturn]] inline void refuse_to_go_on() {
  throw Error(ErrorCode::invalid_argument, "the progress callback stopped the call", {}, {Reason::stopped, "progress"});
}

inline void report_progress(const Progress<>& progress, double share) {
  if (!progress(share)) refuse_to_go_on();
}

/// The progress of one of several equal `parts` of a call, which must outlast it.
inline Progress<> progress_of_part(const Progress<>& whole, Index part, Index parts) {
  if (!whole) return {};
  return [&whole, part, parts](double share) {
    return whole((static_cast<double>(part) + share) / static_cast<double>(parts));
  };
}

/// Calls `use` with each run of up to `length` of so many `points`.
template <class Use>
void for_each_tile(Index points, Index length, const Progress<>& progress, const Use& use) {
  length = std::max<Index>(1, length);
  for (Index tile = 0; tile < ceil_div(points, length); ++tile) {
    const Range range = piece_of(points, length, tile);
    use(range);
    report_progress(progress, static_cast<double>(range.end()) / static_cast<double>(points));
  }
}

/// The part of a view along its first axis.
template <class AnyKindOfView>
auto rows_of(const AnyKindOfView& values, Range rows) {
  return values.slice(0, rows.first, rows.count);
}

inline View<double> column_view(const View<double, 2>& table, Index column) {
  return {table.data + column * table.strides[1], {table.shape[0]}, {table.strides[0]}, table.device};
}

/// A copy of one column of a table on the host.
inline std::vector<double> column_values(const View<const double, 2>& table, Index column) {
  std::vector<double> values(table.shape[0]);
  for (Index row = 0; row < table.shape[0]; ++row) values[row] = table(row, column);
  return values;
}

/// A three-dimensional view without its last axis, whose length must be 1.
inline Input<2> as_matrix(const Input<3>& values) {
  return {values.data,
          values.type,
          {{values.shape[0], values.shape[1]}, {values.strides[0], values.strides[1]}, values.device}};
}

}  // namespace incerta
