#pragma once

#include <string_view>

#include "host/io/graph/edge_file.hpp"

namespace incerta::io {

bool is_matrix_market(std::string_view head);

/// Reads a square matrix of reals, integers or a pattern, general or symmetric, as coordinates or as an array.
/// Entry (i, j) is an edge from i to j, and the ids are 1 to n.
EdgeFile read_matrix_market(TextFile& text, const EdgeRequest& options, const SharedReading& reading);

}  // namespace incerta::io
