#pragma once

// Runs other programs, several at once, and reads the numbers that they print. No shell is involved.

#include <functional>
#include <string>
#include <vector>

#include "incerta/view.hpp"

namespace incerta::io {

struct Outcome {
  bool started = false;
  /// The last line of its standard output that is not blank, and the numbers on it.
  std::string line;
  std::vector<double> numbers;
  /// Empty if it exited with status 0, and printed a number.
  std::string failure{stopped};

  static constexpr std::string_view stopped = "was stopped";
};

struct ProgramLimits {
  Index at_once = 1;
  double seconds = 0;
  /// Asked often. Once it is true, running programs are killed, and no more start.
  std::function<bool()> stop;
};

/// Each command is a program and its arguments.
std::vector<Outcome> run_programs(const std::vector<std::vector<std::string>>& commands, const ProgramLimits& limits);

}  // namespace incerta::io
