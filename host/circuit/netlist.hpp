#pragma once

#include "kernels/circuit/fabric.hpp"

namespace incerta::inline circuit {

/// A signal or its complement. Signal -1 is the constant 0.
struct Literal {
  int signal = -1;
  bool inverted = false;
};

/// The table of a gate on two literals, as one on their signals.
unsigned table_on_signals(Literal a, Literal b, unsigned table);

/// Spreads the gates evenly over the cells that work, which must be enough. `layout.stuck` must be on the host.
std::vector<Word> configuration_of(const FabricLayout& layout, const Circuit& circuit);

/// Sets the result's circuit and the cells that it uses. `layout.stuck` must be on the host.
void extract_circuit(const FabricLayout& layout, const std::uint32_t* slots, CircuitResult& result);

}  // namespace incerta::inline circuit
