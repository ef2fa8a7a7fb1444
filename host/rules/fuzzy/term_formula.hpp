#pragma once

#include <string>
#include <vector>

#include "host/expressions/tape.hpp"

namespace incerta::inline rules {

/// What a term's formula may read.
struct Scope {
  std::vector<std::string> names;
  std::vector<Value> values;
  /// How many of the names, from the first, are the system's inputs.
  Index inputs = 0;
};

/// Evaluates a term's formula. `x` is the value of the name "x", unless the scope has a variable of that name.
Value value_of_formula(const Term& term, const Scope& scope, const std::optional<Value>& x);

}  // namespace incerta::inline rules
