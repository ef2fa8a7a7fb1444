#pragma once

#include <string>
#include <vector>

#include "host/io/reading.hpp"

namespace incerta::io {

struct LossTable {
  std::vector<std::string> actions;
  std::vector<std::string> classes;
  /// [actions, classes]
  std::vector<double> losses;
};

/// A header of `action` and the classes, and then a row for each action.
LossTable read_loss_table(const std::string& path, const Reading& reading);

}  // namespace incerta::io
