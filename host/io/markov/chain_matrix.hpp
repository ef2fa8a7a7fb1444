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
  /// The matrix [states, states], or empty if the file lists `entries`.
  std::vector<double> dense{};
  EdgeFile entries{};
};

/// Reads .npy, Matrix Market, a square table with or without names, or lines of "from to probability". Text is read as
/// such lines if `as_lines` is set, or if its header names a source and a target.
ChainMatrix read_chain_matrix(const std::string& path, bool as_lines, bool text_states, const ReadOptions& reading);

}  // namespace incerta::io
