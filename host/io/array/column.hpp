#pragma once

// Files of one value for each draw or point: .npy, or text with one on each line.

#include <string>
#include <string_view>
#include <vector>

#include "host/io/file/reading.hpp"
#include "incerta/view.hpp"

namespace incerta::io {

enum class Signs { not_negative, any };

/// Reads `count` finite numbers. `what` names one of them in a refusal, and `per` what there must be one for.
std::vector<double> read_column(const std::string& path, Index count, std::string_view what, std::string_view per,
                                const Reading& reading, Signs signs = Signs::not_negative);

/// Reads each point's class, as a place from 0 among so many `classes`. Where those have `names`, labels match them;
/// only labels that are not all names are taken as places.
std::vector<Index> read_labels(const std::string& path, Index points, Index classes,
                               const std::vector<std::string>& names, const Reading& reading);

}  // namespace incerta::io
