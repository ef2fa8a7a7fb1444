#pragma once

#include <string>
#include <vector>

#include "host/expressions/tape.hpp"

namespace incerta::inline rules {

/// What a term's formula may read.
struct Scope {
  std::vector<std::string> names;
  std::vector<Value> values;
  /// The first so many are a system's inputs.
  Index inputs = 0;
};

/// `x` is that name's value, unless the scope has one.
Value value_of_formula(const Term& term, const Scope& scope, const std::optional<Value>& x);

}  // namespace incerta::inline rules
