#pragma once

// Fitted models on disk. docs/fitting.md gives the layout.

#include <string>
#include <vector>

#include "host/io/encoding.hpp"
#include "host/io/output_file.hpp"
#include "incerta/fit.hpp"

namespace incerta::io {

/// The words for each value of an enumeration, in its order, on the command line and in files.
using Words = std::vector<std::string>;
inline const Words activation_words{"relu", "tanh"};
inline const Words likelihood_words{"varying", "constant", "mixture", "classes"};
inline const Words method_words{"auto", "nuts", "variational", "dropout", "ensemble"};

struct StoredModel {
  std::vector<Variable> predictors;
  Variable target;
  NetworkPosterior posterior;
  Method method = Method::nuts;
  bool converged = false;
};

StoredModel read_model_file(const std::string& path);
void write_model_file(const StoredModel& model, OutputFile& file);

}  // namespace incerta::io
