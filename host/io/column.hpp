#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "incerta/view.hpp"

namespace incerta::io {

enum class Signs { not_negative, any };

/// Reads `count` finite numbers, from a .npy file or from text with one on each line.
/// `what` names one of them in a refusal, and `per` what there must be one for.
std::vector<double> read_column(const std::string& path, Index count, std::string_view what, std::string_view per,
                                Signs signs = Signs::not_negative);

}  // namespace incerta::io
