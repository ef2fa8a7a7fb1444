#pragma once

#include <map>

#include "host/rules/syntax.hpp"

namespace incerta::inline rules {

struct CertaintyRule {
  std::string text;
  Index line;
  /// The name in each clause. These and `conclusion` are indices into `CertaintyBase::names`.
  std::vector<Index> facts;
  Condition condition;
  Index conclusion;
  double factor;
};

/// A text of certainty rules, parsed and sorted topologically.
struct CertaintyBase {
  explicit CertaintyBase(std::string_view text);

  std::vector<std::string> names;
  std::vector<CertaintyRule> rules;
  /// For each name, the rules that conclude it.
  std::vector<std::vector<Index>> rules_for;
  /// The concluded names, as they first appear.
  std::vector<Index> conclusions;
  /// The concluded names, each after those that it rests on.
  std::vector<Index> schedule;

 private:
  Index read_name(Tokens& tokens);
  void read_rule(std::string_view text, Index line);
  void sort_topologically();

  std::map<std::string, Index> places_;
};

}  // namespace incerta::inline rules
