#pragma once

// The flags that choose how a population is bred.

#include <string>

#include "host/cli/framework/command.hpp"
#include "incerta/evolution.hpp"

namespace incerta::cli {

class OperatorFlags {
 public:
  std::vector<Flag> table();
  [[nodiscard]] EvolveOptions options() const;
  /// The same words for the same choices.
  [[nodiscard]] std::string description() const;

 private:
  std::string algorithm_ = "auto";
  std::string selection_ = "tournament";
  std::string crossover_ = "auto";
  std::string mutation_ = "auto";
  std::string survival_ = "auto";
  std::string constraints_;
  std::optional<double> penalty_;
  EvolveOptions options_;
};

}  // namespace incerta::cli
