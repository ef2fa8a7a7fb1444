#pragma once

#include "kernels/circuit/fabric.hpp"

namespace incerta::inline circuit {

/// Sets the result's circuit and the cells that it uses. `layout.stuck` must be on the host.
void extract_circuit(const FabricLayout& layout, const std::uint32_t* slots, CircuitResult& result);

}  // namespace incerta::inline circuit
