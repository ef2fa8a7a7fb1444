#pragma once

#include "kernels/core/backend.hpp"

namespace incerta {

/// Whether `count` contiguous floating-point numbers on the host are all finite. It runs on the calling thread.
bool all_finite(const std::byte* values, Type type, Index count);

}  // namespace incerta
