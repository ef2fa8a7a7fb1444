#pragma once

#include "kernels/circuit/fabric.hpp"

namespace incerta::inline circuit {

/// Sets the circuit and the cells that it uses. The plan's `stuck` is on the host.
void extract_circuit(const FabricPlan& plan, const std::uint32_t* slots, CircuitResult& result);

}  // namespace incerta::inline circuit
