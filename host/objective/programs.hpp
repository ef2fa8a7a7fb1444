#pragma once

// Runs other programs, several at once, and reads the numbers that they print. No shell is involved.

#include <functional>
#include <string>
#include <vector>

#include "incerta/view.hpp"

namespace incerta::io {

struct RunOutcome {
  bool started = false;
  /// The last line of the program's standard output that is not blank, and the numbers on it.
  std::string line;
  std::vector<double> numbers;
  /// Why the run failed. Empty if the program exited with status 0, and printed a number.
  std::string failure{stopped};

  static constexpr std::string_view stopped = "was stopped";
};

struct ProgramLimits {
  Index at_once = 1;
  double seconds = 0;
  /// Polled often. Once it is true, running programs are killed, and no more start.
  std::function<bool()> stop;
};

/// Each command is a program and its arguments.
std::vector<RunOutcome> run_programs(const std::vector<std::vector<std::string>>& commands,
                                     const ProgramLimits& limits);

}  // namespace incerta::io
