#pragma once

// What `fuzzy` and `certainty` show.

#include "host/cli/framework/run.hpp"
#include "incerta/io/rules.hpp"

namespace incerta::cli {

/// Writes results to the table, and unless a row is being `explained`, shows the first few.
io::RowSink rule_result_sink(Run& run, std::optional<Index> explained);
void summarize_rule_table(Run& run, const io::RuleTableSummary& summary, std::optional<Index> explained);

}  // namespace incerta::cli
