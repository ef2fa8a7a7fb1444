#pragma once

// A fabric's configuration and its faults, on disk. docs/circuit.md gives the layout.

#include <string>
#include <vector>

#include "incerta/circuit.hpp"

namespace incerta::io {

inline const std::vector<std::string> fabric_words{"gates", "pla"};

/// Sets `start` and `stuck`. The file must be for a table of this shape.
void read_configuration(const std::string& path, const TruthTable& table, CircuitOptions& options);
std::string configuration_text(const TruthTable& table, const Configuration& configuration,
                               const std::vector<StuckCell>& stuck);

}  // namespace incerta::io
