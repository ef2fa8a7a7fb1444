#pragma once

// Fuzzy inference over many rows at once: Mamdani, Larsen, Sugeno and Tsukamoto.

#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "incerta/attributes.hpp"
#include "incerta/explanation.hpp"
#include "incerta/fuzzy_sets.hpp"

namespace incerta {

struct FuzzyVariable {
  struct Interval {
    double least = 0;
    double greatest = 0;
  };

  std::string name;
  /// By default, the range is the span of the terms.
  std::optional<Interval> range{};
  std::vector<Term> terms{};
  /// Whether the variable's value is clamped to the range.
  bool clamped = false;
  /// The variable's line in its file, for messages.
  Index line = 0;
};

enum class Defuzzifier {
  // The first five apply to the aggregate of the implied terms, over the output's range.
  centroid,
  bisector,
  mean_of_maximum,
  smallest_of_maximum,
  largest_of_maximum,
  // The rest weigh a point for each rule: its constant, linear or formula term (Sugeno), or where its monotone term
  // equals its degree (Tsukamoto).
  weighted_average,
  weighted_sum,
  /// A weighted average in which rules that share a term are first aggregated.
  centroid_of_singletons,
};

struct FuzzyOutput {
  FuzzyVariable variable;
  Defuzzifier defuzzifier = Defuzzifier::centroid;
  Norm aggregation = Norm::maximum;
  /// The result if no rule fires; or with `holds_last`, the last result for which one did.
  double fallback = std::numeric_limits<double>::quiet_NaN();
  bool holds_last = false;
};

struct FuzzyRule {
  /// "if temperature is very hot and not (window is open) then fan is high with 0.8"
  std::string text;
  Index line = 0;
};

struct RuleBlock {
  /// Rules run in order, so a condition on an output sees what earlier rules concluded.
  std::vector<FuzzyRule> rules;
  Norm conjunction = Norm::minimum;
  Norm disjunction = Norm::maximum;
  /// The minimum is Mamdani's, and the product Larsen's.
  Norm implication = Norm::minimum;
  /// A hedge in a conclusion changes the term's shape, or with this, as in FLL and FCL, the rule's degree.
  bool hedges_degree = false;
};

/// Plain data, on the host.
struct FuzzyModel {
  std::vector<FuzzyVariable> inputs;
  std::vector<FuzzyOutput> outputs;
  std::vector<RuleBlock> blocks;
};

/// Reads the text of an FLL, FIS or FCL file. A fault, or anything that is not supported, is refused by its line.
INCERTA_API FuzzyModel parse_fuzzy_model(std::string_view text);

/// A model, checked and compiled for one device. Copies share their data, and may be used from several threads.
class INCERTA_API FuzzySystem {
 public:
  FuzzySystem(Context& ctx, FuzzyModel model);

  /// The model, with every range filled in.
  [[nodiscard]] const FuzzyModel& model() const;

  /// From finite `rows` [rows, inputs] to `results` [rows, outputs], in double. Outputs that hold their last value go
  /// on from `held` [outputs], if it is given, and leave their state there; it starts empty. Blocks. A row's results
  /// do not depend on the thread count.
  void evaluate(Context& ctx, const Input<2>& rows, const Output<2>& results,
                std::vector<double>* held = nullptr) const;

  /// Traces the rules for one row [inputs], on the host. `held` is as `evaluate` left it.
  [[nodiscard]] Explanation explain(const std::vector<double>& row, std::vector<double> held = {}) const;

 private:
  struct INCERTA_PRIVATE Parts;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace incerta
