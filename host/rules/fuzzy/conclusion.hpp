#pragma once

#include <map>

#include "host/rules/fuzzy/outline.hpp"

namespace incerta::inline rules {

/// Gathers what the rules conclude of one output, and makes it crisp.
class Conclusion {
 public:
  explicit Conclusion(const FuzzyOutput& output);

  /// `proposition` and the model must outlast this.
  void add(const Proposition& proposition, const RuleBlock& block, Value degree, Index rule);
  /// The aggregate so far of one term's degrees.
  [[nodiscard]] const Value& degree_of(Index term) const { return by_term_[term]; }

  /// `trace` is filled if the degrees are known numbers. An output that holds its last value gets NaN for its fallback.
  Value crisp(const Scope& scope, ResultTrace& trace) const;

 private:
  struct Activation {
    int figure;
    Norm implication;
    Value degree;
    std::vector<Index> rules;
  };

  [[nodiscard]] bool is_weighted() const { return output_.defuzzifier >= Defuzzifier::weighted_average; }
  [[nodiscard]] Value weighed(const Scope& scope, std::vector<double>& points) const;
  [[nodiscard]] Value integrated() const;
  [[nodiscard]] std::optional<Value> centroid_of_scaled(const Tracing& tracing) const;
  [[nodiscard]] Value swept(const Tracing& tracing) const;
  [[nodiscard]] std::string method() const;

  const FuzzyOutput& output_;
  std::vector<Value> by_term_;
  std::vector<Figure> figures_;
  std::map<std::pair<Index, std::vector<Modifier>>, int> figure_places_;
  std::vector<Activation> activations_;
  /// For each figure, its places in those.
  std::vector<std::vector<int>> uses_;
};

}  // namespace incerta::inline rules
