#pragma once

#include <string>
#include <vector>

#include "host/io/graph/edge_file.hpp"

namespace incerta::io {

/// A chain's matrix as a file gave it, before its rows are checked.
struct ChainMatrix {
  std::string name;
  /// Unnamed states count from 1.
  NodeIds states;
  /// [states, states], or else empty.
  std::vector<double> dense{};
  EdgeFile entries{};
};

/// Reads .npy, Matrix Market, a square table with or without names, or lines of "from to probability". It takes the
/// last for lines if `as_lines`, or if a header calls them so.
ChainMatrix read_chain_matrix(const std::string& path, bool as_lines, bool text_states, const ReadOptions& reading);

}  // namespace incerta::io
