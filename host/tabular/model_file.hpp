#pragma once

// Fitted models on disk. docs/fitting.md gives the layout.

#include <string>
#include <vector>

#include "host/tabular/encoding.hpp"
#include "incerta/fit.hpp"
#include "incerta/output_file.hpp"

namespace incerta::io {

/// The words for each value of an enumeration, in its order, on the command line and in files.
using Words = std::vector<std::string>;
inline const Words activation_words{"relu", "tanh"};
inline const Words likelihood_words{"varying", "constant", "mixture", "classes"};
inline const Words method_words{"auto", "nuts", "variational", "dropout", "ensemble"};

struct StoredModel : FitResult {
  std::vector<Variable> predictors;
  Variable target;
  NetworkSpec spec{};
  /// Of the rows that it was fitted to.
  std::uint64_t rows_digest = 0;
};

/// One number for encoded `inputs` [rows, inputs] and their targets, whatever the order of the rows.
std::uint64_t digest_of_rows(const std::vector<double>& inputs, const std::vector<double>& targets);

bool is_model_file(const std::string& path);
/// `encoding` is that of any of its words that are not UTF-8.
StoredModel read_model_file(const std::string& path, const std::string& encoding = "");
void write_model_file(const StoredModel& model, OutputFile& file);

}  // namespace incerta::io
