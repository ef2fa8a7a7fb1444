#pragma once

#include "incerta/view.hpp"

namespace incerta::inline networks {

/// What is done with a layer's sums. The slopes are for the way back: there the weights are read transposed, without
/// biases, and a sum is multiplied by the slope at the activation that it replaces.
enum class Then { nothing, relu, tanh, tanh_or_nan, relu_slope, tanh_slope };

INCERTA_HOST_DEVICE constexpr bool goes_back(Then step) { return step == Then::relu_slope || step == Then::tanh_slope; }

/// One layer of one draw, in the direction of travel. Activations are stored [units, points].
struct Layer {
  const float* weights;
  const float* biases;
  Index inputs;
  Index units;

  template <Then Step>
  [[nodiscard]] INCERTA_HOST_DEVICE float weight(Index unit, Index input) const {
    return weights[goes_back(Step) ? input * units + unit : unit * inputs + input];
  }
};

}  // namespace incerta::inline networks
