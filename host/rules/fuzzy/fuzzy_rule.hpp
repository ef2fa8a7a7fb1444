#pragma once

#include "host/rules/fuzzy/curves.hpp"
#include "host/rules/syntax.hpp"
#include "incerta/fuzzy.hpp"

namespace incerta::inline rules {

/// "x is not very tall"
struct Proposition {
  /// The variable's index, counting the inputs and then the outputs.
  Index variable = 0;
  /// -1 for "any".
  Index term = -1;
  /// The hedges, from the term outwards.
  std::vector<Modifier> modifiers;
  std::string text;
  /// A conclusion's own weight, where a rule gives each conclusion one.
  double weight = 1;

  [[nodiscard]] Value modified(Value membership) const {
    for (const Modifier& modifier : modifiers) membership = modifier(membership);
    return membership;
  }
};

/// The names that rules may use. It refuses a model that has one twice, except that an output may have an input's name.
struct Vocabulary {
  explicit Vocabulary(const FuzzyModel& model);

  Index inputs;
  std::vector<std::string> variables;
  std::vector<std::vector<std::string>> terms;
};

struct ParsedRule {
  ParsedRule(const FuzzyRule& rule, const Vocabulary& vocabulary);

  std::vector<Proposition> clauses;
  Condition condition;
  std::vector<Proposition> conclusions;
  double weight = 1;

 private:
  ParsedRule(Tokens tokens, const Vocabulary& vocabulary);
};

/// A name as a rule must spell it.
std::string spelled_in_rule(const std::string& name);

}  // namespace incerta::inline rules
