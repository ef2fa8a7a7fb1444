#pragma once

#include <map>

#include "host/rules/syntax.hpp"

namespace incerta::inline rules {

struct CertaintyRule {
  std::string text;
  Index line;
  /// The name in each clause, and the conclusion: places in the base's names.
  std::vector<Index> facts;
  Condition condition;
  Index conclusion;
  double factor;
};

/// A text of certainty rules, read and put in order.
struct CertaintyBase {
  explicit CertaintyBase(std::string_view text);

  std::vector<std::string> names;
  std::vector<CertaintyRule> rules;
  /// For each name, the rules that conclude it.
  std::vector<std::vector<Index>> rules_for;
  /// As they first appear, and so that each follows those that it rests on.
  std::vector<Index> conclusions;
  std::vector<Index> schedule;

 private:
  Index read_name(Tokens& tokens);
  void read_rule(std::string_view text, Index line);
  void put_in_order();

  std::map<std::string, Index> places_;
};

}  // namespace incerta::inline rules
