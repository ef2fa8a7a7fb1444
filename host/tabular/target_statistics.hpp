#pragma once

// Target encoding of embedded categories, alone and in pairs. An embedding learns little of a level that has few rows,
// and nothing of such a pair of levels.

#include "host/tabular/encoding.hpp"

namespace incerta::io {

using StatisticInputs = std::array<double, TargetStatistics::inputs>;

/// The inputs for a row whose category and its partner have these codes.
StatisticInputs inputs_from(const TargetStatistics& statistics, double code, double partner_code);

/// Gives the embedded predictors their statistics, unless the target has over two classes, and sets `data.inputs`.
/// A row's own statistics leave out its target.
void encode_for_training(const std::vector<CodedColumn>& columns, EncodedTable& data);

bool has_target_statistics(const std::vector<Variable>& predictors);
/// Whether statistics that were read from a file can be used.
bool are_statistics_whole(const std::vector<Variable>& predictors);

}  // namespace incerta::io
