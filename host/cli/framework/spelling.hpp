#pragma once

#include "host/cli/framework/command.hpp"

namespace incerta::cli {

/// The flag of this command that gives a setting which the library names, or else the setting's own name.
std::string flag_for(const Setting& setting, const Command& command);

}  // namespace incerta::cli
