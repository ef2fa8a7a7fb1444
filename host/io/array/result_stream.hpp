#pragma once

#include <algorithm>

#include "incerta/array.hpp"
#include "incerta/io/draws.hpp"

namespace incerta::io {

/// Takes a result's columns from the device to a sink, some points at a time, and summarises them.
class ResultStream {
 public:
  ResultStream(std::vector<std::string> names, const RowSink& sink) : names_(std::move(names)), sink_(sink) {
    for (const std::string& name : names_) summaries_.push_back({name});
  }

  /// Each column is contiguous, and has the next points. Those that a host `mask` skips are not summarised.
  void add(Context& ctx, const std::vector<View<double>>& columns, const std::uint8_t* mask = nullptr) {
    const Index count = columns[0].size();
    values_.resize(count * columns.size());
    for (std::size_t column = 0; column < columns.size(); ++column) {
      const View<double> own(&values_[column * count], {count});
      copy(ctx, columns[column], own);
      ColumnSummary& summary = summaries_[column];
      for (Index point = 0; point < count; ++point) {
        if (mask != nullptr && mask[point] == 0) continue;
        summary.mean += own(point);
        if (!(own(point) > summary.greatest)) continue;
        summary.greatest = own(point);
        summary.greatest_at = points_ + point;
      }
    }
    if (sink_) sink_({names_, {points_, count}, {values_.data(), {count, std::ssize(columns)}, {1, count}}});
    points_ += count;
    kept_ += mask != nullptr ? count - std::count(mask, mask + count, 0) : count;
  }

  [[nodiscard]] std::vector<ColumnSummary> summaries() const {
    std::vector<ColumnSummary> result = summaries_;
    for (ColumnSummary& summary : result) summary.mean /= static_cast<double>(kept_);
    return result;
  }

 private:
  std::vector<std::string> names_;
  const RowSink& sink_;
  /// Each `mean` holds a sum, which `summaries` divides.
  std::vector<ColumnSummary> summaries_;
  std::vector<double> values_;
  Index points_ = 0;
  Index kept_ = 0;
};

}  // namespace incerta::io
