#pragma once

#include "incerta/io/model.hpp"

namespace incerta::io {

/// `read_cases`, for models that the caller holds apart.
TableCases read_cases_for(const std::string& path, const std::vector<const StoredModel*>& models,
                          const CaseOptions& options, const ReadOptions& reading);

/// Refuses models of different targets, and cases that were not read for just these models.
void require_read_for(const Models& models, const TableCases& cases);

}  // namespace incerta::io
