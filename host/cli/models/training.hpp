#pragma once

// From a table to a fitted model, for the commands that fit.

#include <string>
#include <vector>

#include "host/cli/models/table_input.hpp"
#include "host/tabular/model_file.hpp"

namespace incerta::cli {

struct TargetFlags {
  std::string name;
  std::string task;

  std::vector<Flag> table();
};

struct TrainingSet {
  std::vector<io::Variable> predictors;
  io::Variable target;
  /// [rows, the predictors' inputs], and [rows].
  std::vector<double> inputs;
  std::vector<double> targets;
  /// In the table, from 0.
  std::vector<Index> rows{};
};

/// What other flags imply of a target, unless `--task` says.
enum class Implied { nothing, amounts, classes };

TrainingSet read_training_set(Run& run, const TableFlags& flags, const TargetFlags& target,
                              Implied implied = Implied::nothing);

/// On a GPU, if the fit is large enough to gain.
io::StoredModel fit_model(Run& run, const TrainingSet& data, const NetworkSpec& spec, FitOptions options);

}  // namespace incerta::cli
