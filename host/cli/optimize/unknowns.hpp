#pragma once

// The named variables of `evolve`, and the genomes that stand for them.

#include <string>
#include <vector>

#include "host/cli/framework/run.hpp"
#include "incerta/genome.hpp"

namespace incerta::cli {

struct UnknownFlags {
  std::vector<std::string> reals, logs, integers, choices;

  std::vector<Flag> table();
};

struct Unknown {
  std::string name;
  GeneKind kind;
  double lower = 0;
  double upper = 0;
  std::vector<std::string> choices{};
  /// What each choice is in a formula: its value if all are numbers, and otherwise its place from 0.
  std::vector<double> choice_values{};
  /// In a bit genome, it is `base` plus a binary number of this many bits.
  int bits = 0;
  double base = 0;

  [[nodiscard]] double in_formula(double gene) const {
    return choices.empty() ? gene : choice_values[static_cast<Index>(gene)];
  }
  /// With digits that round-trip, or as many as are asked.
  [[nodiscard]] std::string text(double gene, int digits = 0) const;
  [[nodiscard]] nlohmann::ordered_json json(double gene) const;
};

class Unknowns : public std::vector<Unknown> {
 public:
  explicit Unknowns(const UnknownFlags& flags);

  [[nodiscard]] Mixed mixed_space() const;
  /// Refuses reals.
  [[nodiscard]] Bits bit_space() const;

  /// Writes a gene for each. A binary number beyond a bound stands for that bound.
  void decode(const double* genome, double* genes) const;
  void decode(const Word* genome, double* genes) const;
  /// "x = 3, act = relu"
  [[nodiscard]] std::string describe(const double* genes, int digits = 0) const;
};

}  // namespace incerta::cli
