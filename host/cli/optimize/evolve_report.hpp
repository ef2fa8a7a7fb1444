#pragma once

// What `evolve` shows of its generations and its result.

#include "host/cli/optimize/objective.hpp"
#include "incerta/evolution.hpp"

namespace incerta::cli {

/// Some individuals on the host: [rows, unknowns], [rows, goals], and each one's bits if it has any.
struct Solutions {
  std::vector<double> genes;
  std::vector<double> objectives;
  std::vector<std::string> bits{};
};

std::string generation_in_words(const Unknowns& unknowns, const EvolveProgress& now, const Solutions& living,
                                const std::vector<double>& violations);

/// A line of CSV; and the header, with the lines that an earlier run wrote before this generation.
std::string history_line(const EvolveProgress& now);
std::string history_before(const std::string& path, Index generation);

/// To the summaries and the table. With several objectives `best` is the front, and `reference` may give it a
/// hypervolume.
void report_solutions(Run& run, const Unknowns& unknowns, const Objective& objective, const EvolveProgress& last,
                      const Solutions& best, const std::vector<double>& reference);

}  // namespace incerta::cli
