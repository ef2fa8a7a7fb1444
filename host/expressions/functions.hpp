#pragma once

// The named functions of the formula language.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/expressions/tape.hpp"

namespace incerta::inline expressions {

using Arguments = std::span<const Value>;

struct NamedFunction {
  static constexpr std::size_t variadic = 0;

  std::string_view name;
  std::size_t arity;
  Value (*apply)(Arguments arguments);
};

/// The function of this name, in any letter case, or null if there is none.
const NamedFunction* find_function(std::string_view name);
std::vector<std::string> function_names();

}  // namespace incerta::inline expressions
