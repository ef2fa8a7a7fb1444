#pragma once

#include <string>
#include <vector>

#include "host/io/file/reading.hpp"
#include "incerta/circuit.hpp"

namespace incerta::io {

struct PlaFile {
  TruthTable table;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

/// A truth table in Berkeley's PLA format, of any type.
PlaFile read_pla(const std::string& path, const TextFormat& format);

}  // namespace incerta::io
