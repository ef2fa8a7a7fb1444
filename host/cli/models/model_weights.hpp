#pragma once

// A set of models as commands take it and report it.

#include <string>
#include <vector>

#include "host/cli/framework/run.hpp"
#include "incerta/models.hpp"

namespace incerta::cli {

/// In the order of `Weighting`.
inline const std::vector<std::string> weighting_words{"stacking", "pseudo-bma", "bootstrap", "bma", "equal", "given"};

struct WeighedModels : ModelSet {
  /// For each model, why its weight or its draws may not be trusted, or nothing.
  std::vector<std::string> cautions;

  void reweigh(ModelSet set) { ModelSet::operator=(std::move(set)); }
  void add_caution(std::size_t model, const std::string& caution);
  [[nodiscard]] const std::string& weighting_word() const { return weighting_words[static_cast<int>(weighting)]; }
};

Flag model_weights_flag(std::string& word);
/// From numbers between commas, or a table that `compare` wrote. Without either, the models weigh alike.
WeighedModels read_model_weights(Run& run, const std::string& word, const std::vector<std::string>& names);

void summarize_models(Run& run, const WeighedModels& models);

}  // namespace incerta::cli
