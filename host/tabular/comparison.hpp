#pragma once

// The steps of a comparison, which the report also takes.

#include "incerta/io/comparison.hpp"

namespace incerta::io {

/// Refuses cases that are not what `held_out` says to the models, and draws that cannot leave a point out.
void require_fair_comparison(const std::vector<std::string>& names, const Models& models, const TableCases& cases,
                             bool held_out);

/// Weighs the models as the options ask, unless that takes estimating their evidence. A caution names a point by its
/// place in `rows`, from 1, or without those from 0.
ModelComparison compare_scores(Context& ctx, const std::vector<std::string>& names,
                               std::vector<CrossValidationScore> scores, const std::vector<Index>& rows,
                               const CompareOptions& options);

/// Weighs fitted models by their estimated evidence, on the cases that they were fitted to.
void weigh_by_estimated_evidence(Context& ctx, const Models& models, const Cases& cases, const CompareOptions& options,
                                 ModelComparison& comparison);

}  // namespace incerta::io
