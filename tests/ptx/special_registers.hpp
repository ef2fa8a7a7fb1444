#pragma once

#include <string_view>

#include "tests/ptx/kernel.hpp"

namespace ptx {

/// Null unless the name is that of a special register which the interpreter knows.
SpecialValue find_special_register(std::string_view name);

}  // namespace ptx
