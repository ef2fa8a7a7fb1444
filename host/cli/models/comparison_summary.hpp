#pragma once

// What `compare` and `report` share.

#include "host/cli/framework/run.hpp"
#include "incerta/io/comparison.hpp"

namespace incerta::cli {

struct WeightingFlags {
  std::string word;
  std::uint64_t seed = 0;

  std::vector<Flag> table();
  [[nodiscard]] std::optional<Weighting> value() const;
};

/// A number for each model, with its key in JSON and CSV and its heading for people.
struct Metric {
  std::string key;
  std::string heading;
  std::vector<double> values;
};

/// A comparison's metrics, in the order in which they are shown.
std::vector<Metric> metrics_of(const io::ModelComparison& comparison);
void summarize_comparison(Run& run, const io::ModelComparison& comparison);

}  // namespace incerta::cli
