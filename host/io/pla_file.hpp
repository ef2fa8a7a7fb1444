#pragma once

#include <string>
#include <vector>

#include "incerta/circuit.hpp"

namespace incerta::io {

struct PlaFile {
  TruthTable table;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

/// A truth table in Berkeley's PLA format, of type f, fd, fr or fdr.
PlaFile read_pla(const std::string& path);

}  // namespace incerta::io
