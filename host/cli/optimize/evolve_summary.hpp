#pragma once

// What `evolve` shows of its generations and its result.

#include "host/cli/framework/run.hpp"
#include "incerta/io/optimize.hpp"

namespace incerta::cli {

std::string generation_in_words(const std::vector<io::DecisionVariable>& variables, const EvolveProgress& now,
                                const std::vector<io::Individual>& individuals);

/// Writes the summaries and the table.
void summarize_search(Run& run, const io::Problem& problem, const io::OptimizeResult& result);

}  // namespace incerta::cli
