#pragma once

#include "host/cli/framework/command.hpp"

namespace incerta::cli {

/// To be called first, so that no file takes the place of a standard stream that is closed.
void reserve_standard_streams();

/// Runs the command that the arguments name, with all ranks, and gives the exit status. Only the first rank prints.
int run_command_line(const char* name, const std::vector<Command>& commands, const Process& process, int argc,
                     char** argv);

}  // namespace incerta::cli
