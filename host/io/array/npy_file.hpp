#pragma once

#include "incerta/io/npy.hpp"

namespace incerta::io {

/// The bytes before the data of a row-major array. `description` is a dtype as Python spells it.
std::string npy_header(std::string_view description, const std::vector<Index>& shape);

}  // namespace incerta::io
