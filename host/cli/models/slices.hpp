#pragma once

// Predictions along one input, with the others held at typical values.

#include "host/cli/models/answers.hpp"
#include "host/cli/models/influence.hpp"

namespace incerta::cli {

struct Slice {
  std::string input;
  /// A model that has it, and its place among that one's inputs.
  std::size_t model;
  Index column;
  std::vector<double> x;
  Answers answers;
  /// Whether it is the only input, and if so some of the table's rows.
  bool alone = false;
  std::vector<double> data_x{};
  std::vector<double> data_y{};
};

/// Of each column, over the models by their weights.
Shares influences_on(Run& run, const Models& models, const ModelSet& set, const Cases& table);

/// For the few numeric inputs that move the prediction most. Each runs beyond its training range, and over the `asked`.
std::vector<Slice> make_slices(Run& run, const Models& models, const ModelSet& set, const Cases& table,
                               const Cases& asked, const Shares& influences);

}  // namespace incerta::cli
