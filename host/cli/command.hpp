#pragma once

// A command is a table of flags and a function. main.cpp hands the tables to the parser.

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "incerta/view.hpp"

namespace incerta::cli {

enum class Exit { success = 0, refused = 1, usage = 2, not_converged = 3 };

/// The flags that every command takes.
struct CommonFlags {
  std::string backend = "auto";
  int threads = 0;
  bool json = false;
  std::string output;
};

/// The name of a file that the command reads. The output may not be the same file.
struct InputPath {
  std::string* path;
};

struct Flag {
  /// "--name", or "NAME" for a required positional argument.
  std::string name;
  std::variant<bool*, Index*, double*, std::optional<Index>*, InputPath> value;
  std::string help;
  /// An earlier flag that this one cannot go with.
  std::string excludes{};
  /// An earlier flag that this one needs.
  std::string needs{};
};

struct Command {
  std::string name;
  std::string help;
  bool writes_table;
  std::vector<Flag> flags;
  /// It owns the values that the flags point to.
  std::function<Exit(const CommonFlags&)> run;
};

/// Thrown for a command line that the parser cannot tell is wrong.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

Command entropy_command();
Command variance_command();
Command pagerank_command();
Command info_command();

}  // namespace incerta::cli
