#pragma once

#include <string>
#include <vector>

#include "host/io/file/reading.hpp"

namespace incerta::io {

struct LossTable {
  std::vector<std::string> actions;
  std::vector<std::string> classes;
  /// [actions, classes]
  std::vector<double> losses;
};

/// A header of `action` and the classes, and then a row for each action. If the draws' classes have `names`,
/// the columns are put in their order: by name, or as they are if the header only counts them from 0.
LossTable read_loss_table(const std::string& path, const std::vector<std::string>& names, const Reading& reading);

}  // namespace incerta::io
