#pragma once

// The one formula language. docs/formulas.md describes it.

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "host/expressions/tape.hpp"

namespace incerta::inline expressions {

inline constexpr int deepest_nesting = 200;

/// What the user of the language supplies.
struct Environment {
  /// A variable's value. Variables come before the constants `pi` and `e`.
  std::function<std::optional<Value>(std::string_view name)> find;
  /// Says what is wrong with a name that is neither a variable nor a constant.
  std::function<std::string(std::string_view name)> describe_unknown;
  /// An error message starts with the subject and the line.
  std::string subject;
  Index line = 0;
  /// Whether `%` is C's fmod, as in fuzzylite's files. Elsewhere its sign would be a guess.
  bool has_percent = false;
};

Value parse_formula(std::string_view text, const Environment& environment);

/// How far a condition is from holding, which is 0 where it does. An equation may be off by `tolerance`.
Value parse_violation(std::string_view text, const Environment& environment, double tolerance);

}  // namespace incerta::inline expressions
