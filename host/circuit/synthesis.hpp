#pragma once

#include <optional>

#include "incerta/circuit.hpp"

namespace incerta::inline circuit {

/// A circuit that meets the table, unless none was found within `most_gates`. It takes a fraction of a second.
std::optional<Circuit> synthesize(const TruthTable& table, int most_gates, std::uint64_t seed);

}  // namespace incerta::inline circuit
