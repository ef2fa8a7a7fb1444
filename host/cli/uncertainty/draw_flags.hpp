#pragma once

// What the commands that take files of draws share. Under `--backend auto` they stay on the CPU.

#include "host/cli/framework/run.hpp"
#include "incerta/io/draws.hpp"

namespace incerta::cli {

/// The flags that say what draws are. Those that name files take one for each model.
struct DrawFlags {
  bool logits = false;
  bool probabilities = false;
  bool sigmoid = false;
  io::DrawFormat files;

  std::vector<Flag> for_classes();
  std::vector<Flag> for_numbers();
  Flag for_weights();

  [[nodiscard]] bool are_classes() const { return logits || probabilities; }
  [[nodiscard]] bool have_noise() const { return !files.variances.empty() || !files.log_variances.empty(); }
  [[nodiscard]] io::DrawFormat format() const;
  /// For a command that takes classes, or means with their noise.
  void require_distribution() const;
};

/// Shows each column's mean and its largest value.
void summarize_columns(Run& run, const std::vector<io::ColumnSummary>& columns);

}  // namespace incerta::cli
