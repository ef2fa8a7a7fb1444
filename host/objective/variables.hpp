#pragma once

// A problem's variables, and the genomes that stand for them.

#include <map>

#include "incerta/io/optimize.hpp"

namespace incerta::io {

class Variables {
 public:
  explicit Variables(const Problem& problem);

  [[nodiscard]] const std::vector<DecisionVariable>& list() const { return list_; }
  [[nodiscard]] Index size() const { return std::ssize(list_); }

  [[nodiscard]] Mixed mixed_space() const;
  /// The space of bit genomes. Refuses a problem with real variables.
  [[nodiscard]] Bits bit_space() const;

  /// Writes a gene for each variable. A binary number beyond a bound stands for that bound.
  void decode(const double* genome, double* genes) const;
  void decode(const Word* genome, double* genes) const;

  /// The values of the choices that are all numbers, by name. In a formula, any other choice is its index.
  [[nodiscard]] std::map<std::string, std::vector<double>> numeric_choices() const;

 private:
  struct Coding {
    /// Empty unless the variable is a choice among numbers.
    std::vector<double> choice_values{};
    /// In a bit genome, the gene is `base` plus a binary number of this many bits.
    int bits = 0;
    double base = 0;
  };

  static Coding coding_of(const DecisionVariable& variable);

  std::vector<DecisionVariable> list_;
  std::vector<Coding> codings_;
};

}  // namespace incerta::io
