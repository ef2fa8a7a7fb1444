#pragma once

// A row is a total because its numbers add up. Its label only says how much proof is needed.

#include <string_view>
#include <vector>

#include "incerta/view.hpp"

namespace incerta::io {

class DataTable;

/// Whether the label has a word such as Total or Average.
bool names_a_summary(std::string_view label);

struct ColumnSum {
  double sum = 0;
  Index count = 0;
  Index nonzero = 0;
};

class TotalsFinder {
 public:
  /// The rows of the table's present batch that sum up others. Asks about one that may be data after all.
  std::vector<Index> find(const DataTable& table, bool is_last_batch);

 private:
  /// Each column's sum over the earlier batches.
  std::vector<ColumnSum> earlier_;
};

}  // namespace incerta::io
