#pragma once

#include "kernels/solvers/fabric.hpp"

namespace incerta {

/// Sets the circuit and the cells that it uses. The plan's `stuck` is on the host.
void extract_circuit(const FabricPlan& plan, const std::uint32_t* slots, CircuitResult& result);

}  // namespace incerta
