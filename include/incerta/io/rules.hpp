#pragma once

// Takes a table through a file of rules, a batch of rows at a time, so that it may be larger than memory. Each row's
// results go to a `RowSink`, which may be empty. Every call blocks.

#include <optional>
#include <string>
#include <vector>

#include "incerta/certainty.hpp"
#include "incerta/fuzzy.hpp"
#include "incerta/io/reading.hpp"

namespace incerta::io {

/// Reads an FLL, FIS or FCL file.
FuzzySystem load_fuzzy_system(Context& ctx, const std::string& path, const ReadOptions& reading = {});

struct RuleTableSummary {
  struct Output {
    std::string name;
    /// Statistics over the rows in which the output is not NaN.
    double least = 0;
    double mean = 0;
    double greatest = 0;
    Index nan_rows = 0;
  };

  Index rows = 0;
  std::vector<Output> outputs;
  /// The reasons for the row that was asked about, and its inputs.
  std::optional<Explanation> explanation;
  std::vector<double> explained_inputs;
};

struct FuzzyTableOptions {
  /// A row to give the reasons for, from 1.
  std::optional<Index> explain{};
};

/// Evaluates the system on each row of a table, which needs a column for each of its inputs.
RuleTableSummary evaluate_fuzzy_table(Context& ctx, const FuzzySystem& system, const std::string& table,
                                      const FuzzyTableOptions& options = {}, const RowSink& sink = {},
                                      const ReadOptions& reading = {});

struct CertaintyTableOptions {
  /// A rule fires if its condition is above this.
  double threshold = 0.2;
  /// Whether a column that is named after a conclusion is its prior, or is not read. If there is one, it is asked for.
  std::optional<bool> priors{};
  /// A row to give the reasons for, from 1.
  std::optional<Index> explain{};
};

/// `rules` is a file of `CertaintyRules`, and the table has a column for each fact, from -1 to 1, with 0 for a blank.
RuleTableSummary evaluate_certainty_table(Context& ctx, const std::string& rules, const std::string& table,
                                          const CertaintyTableOptions& options = {}, const RowSink& sink = {},
                                          const ReadOptions& reading = {});

}  // namespace incerta::io
