#pragma once

// Checks the caller's `Draws`, and describes them for kernels.

#include <optional>
#include <string_view>

#include "host/core/arguments.hpp"
#include "host/core/overlap.hpp"
#include "kernels/core/backend.hpp"
#include "kernels/uncertainty/draw_array.hpp"

namespace incerta::inline uncertainty {

bool is_left_out(const Draws& draws);

/// Every axis but the first and any `class_axis` counts points. The result may refer to memory of `frame`.
DrawArray checked_array(Context& ctx, Scratch::Frame& frame, std::string_view name, const Draws& draws,
                        std::optional<int> class_axis = {});

void require_unread(std::initializer_list<Footprint> outputs, std::string_view name, const Draws& draws);

/// Whether each draw's values lie side by side and are all finite.
bool is_dense_and_finite(Cpu cpu, const DrawArray& array);

inline void require_mask(const Context& ctx, const Input<1>& mask, Index points) {
  if (!is_left_out(mask)) require_input(ctx, "mask", mask, {points}, Holds::integers);
}

}  // namespace incerta::inline uncertainty
