#pragma once

#include "incerta/io/frame.hpp"

namespace incerta::io {

/// A target's numbers, or the indices of its classes, with NaN for a missing one. Refusals name the column.
std::vector<double> targets_in(const FrameColumn& target, Index rows, Missing missing);

/// `encode_cases` for several models. `targets` is [rows] or empty, and with `needs_targets` a row without one is
/// dropped.
TableCases encode_cases_for(const Frame& features, const std::vector<const StoredModel*>& models, Missing missing,
                            const std::vector<double>& targets, bool needs_targets, const ReadOptions& reading);

/// Replaces each number with the index of the class that it names.
void code_classes(std::vector<double>& targets, const Variable& target, const std::string& name);

}  // namespace incerta::io
