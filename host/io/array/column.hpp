#pragma once

// Files of one value for each draw or point: .npy, or text with one on each line.

#include <string>
#include <string_view>
#include <vector>

#include "incerta/io/npy.hpp"
#include "incerta/view.hpp"

namespace incerta::io {

enum class Signs { not_negative, any };

/// Reads `count` finite numbers. `what` names one of them in a refusal, and `per` what there must be one for.
std::vector<double> read_column(const std::string& path, Index count, std::string_view what, std::string_view per,
                                const ReadOptions& reading, Signs signs = Signs::not_negative);

}  // namespace incerta::io
