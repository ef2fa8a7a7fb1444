#pragma once

#include <functional>
#include <string_view>

#include "incerta/communicator.hpp"

namespace incerta::io {

/// What the user says about a file's first row.
enum class Header { unstated, present, absent };

/// How a reader works, and how it talks to the user.
struct Reading {
  int threads = 1;
  /// Gets the share read so far.
  std::function<void(double)> progress;
  std::function<void(std::string_view)> notice;
  /// Those who share the reading of a graph's edges.
  Communicator* communicator = nullptr;
};

}  // namespace incerta::io
