#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/io/file/reading.hpp"
#include "incerta/knapsack.hpp"

namespace incerta::io {

/// What a file leaves unsaid.
struct KnapsackRequest {
  /// "15", or for a table's own columns "volume=2.5".
  std::vector<std::string> capacities;
  std::string value_column;
  /// From 1, in a file of several problems.
  std::optional<Index> instance;
};

struct KnapsackFile {
  /// In whole units of each column's last decimal place.
  Knapsack knapsack;
  std::vector<std::string> items;
  std::vector<std::string> capacity_names;
  /// How many of those units make one.
  double value_scale = 1;
  std::vector<double> weight_scales;
};

/// A table of named items, or bare numbers in Pisinger's or the OR-Library's layout.
KnapsackFile read_knapsack(const std::string& path, const KnapsackRequest& request, const Reading& reading);

}  // namespace incerta::io
