#pragma once

// Formulas that users write as text, evaluated on many rows at once. docs/formulas.md has the language.

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "incerta/attributes.hpp"
#include "incerta/context.hpp"
#include "incerta/evolution.hpp"
#include "incerta/view.hpp"

namespace incerta {

struct FormulaOptions {
  /// Comparisons such as "0 <= x + y < 3", joined by && and ||.
  std::vector<std::string> constraints{};
  /// How far an equation among them may be off.
  double tolerance = 1e-6;
  /// For the variables that are given as an index from 0, the numbers that they stand for.
  std::map<std::string, std::vector<double>> choices{};
};

/// Formulas of named variables, compiled for one device. Copies share their data, and may be used from several threads.
class INCERTA_API Formulas {
 public:
  /// Refuses text that is not one expression in these `variables`.
  Formulas(Context& ctx, const std::vector<std::string>& variables, const std::vector<std::string>& formulas,
           const FormulaOptions& options = {});

  /// For each variable, whether any formula or constraint names it.
  [[nodiscard]] const std::vector<bool>& variables_used() const;

  /// From `rows` [rows, variables] to `results` [rows, formulas], in double. If there are constraints, one more column
  /// says how far a row is from meeting them all, which is 0 if it does. NaN is a value like any other. Blocks.
  void evaluate(Context& ctx, const Input<2>& rows, const Output<2>& results) const;
  /// As the `Fitness` of genes that are the variables: the formulas are the objectives. Does not block.
  void operator()(Context& ctx, const Batch<double>& batch) const;

 private:
  struct INCERTA_PRIVATE Parts;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace incerta
