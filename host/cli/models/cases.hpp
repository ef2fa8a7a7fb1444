#pragma once

// Fitted models, and the rows of a table that they are asked about.

#include <string>
#include <vector>

#include "host/cli/models/model_weights.hpp"
#include "host/cli/models/table_input.hpp"
#include "host/tabular/model_file.hpp"

namespace incerta::cli {

using Models = std::vector<io::StoredModel>;

/// Refuses models that do not predict the same thing.
Models read_models(Run& run, const std::vector<std::string>& paths);
/// Notes each one whose fit had not converged.
void caution_unconverged(const Models& models, WeighedModels& set);

struct Cases {
  /// In the table, from 0.
  std::vector<Index> rows;
  /// For each model, [rows, its inputs].
  std::vector<std::vector<double>> inputs;
  /// Empty if the table has none, and NaN where a row has none.
  std::vector<double> targets;
  /// Whether each has a category, or a gap in a column of numbers, that training never saw.
  std::vector<bool> novel;

  [[nodiscard]] Index size() const { return std::ssize(rows); }
  [[nodiscard]] View<const double, 2> inputs_of(std::size_t model) const {
    return view(inputs[model], {size(), std::ssize(inputs[model]) / size()});
  }
  [[nodiscard]] Cases only(const std::vector<Index>& points) const;
  /// At most `count` of them, spread over the table.
  [[nodiscard]] Cases thinned(Index count) const;
};

io::DataTable open_cases(Run& run, const std::string& path, const Models& models);

enum class Targets { ignored, where_known, required };
Cases read_cases(Run& run, const io::DataTable& table, const Models& models, io::Missing missing, Targets targets);

}  // namespace incerta::cli
