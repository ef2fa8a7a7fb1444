#include "host/rules/fuzzy/term_formula.hpp"

#include <algorithm>

#include "host/rules/syntax.hpp"

namespace incerta::inline rules {

Value value_of_formula(const Term& term, const Scope& scope, const std::optional<Value>& x) {
  const auto find = [&](std::string_view name) -> std::optional<Value> {
    if (std::ranges::count(scope.names, name) == 0) {
      if (name == "x" && x) return x;
      if (name == "pi") return std::nullopt;
    }
    const std::optional<Index> place = index_of_name(name, scope.names);
    return place ? std::optional(scope.values[*place]) : std::nullopt;
  };
  const auto describe_unknown = [&](std::string_view name) {
    return " is not an input or an earlier output" + suggestion_for(name, scope.names);
  };
  return parse_formula(term.formula, {.find = find,
                                      .describe_unknown = describe_unknown,
                                      .subject = "the formula of " + in_quotes(term.name),
                                      .line = term.line,
                                      .has_percent = true});
}

}  // namespace incerta::inline rules
