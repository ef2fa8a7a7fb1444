#pragma once

// A population on disk. docs/formats.md gives the layout.

#include <memory>
#include <string>

#include "host/evolution/population.hpp"

namespace incerta::inline evolution {

void write_checkpoint(Context& ctx, const PopulationState& state, const std::string& path, const std::string& label);
std::unique_ptr<PopulationState> read_checkpoint(Context& ctx, GeneType type, const std::string& path,
                                                 const std::string& label);

}  // namespace incerta::inline evolution
