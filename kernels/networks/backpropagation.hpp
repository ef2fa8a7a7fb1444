#pragma once

// A net's log likelihood and its gradient, a sheet of points at a time. Beyond a sheet's own operations it needs
// `apply<Then>(layer, in, out)`.

#include "kernels/networks/layer.hpp"
#include "kernels/networks/likelihood.hpp"

namespace incerta::inline networks {

template <class PointTile>
struct Backpropagation {
  static constexpr Index pitch = PointTile::pitch;

  const NetPlan& plan;
  TrainingRows data;
  Minibatch points;
  const float* parameters;
  /// [plan.parameters()], or null if only the likelihood is wanted.
  float* slopes;
  /// [plan.sheet_rows(), pitch]
  float* rows;

  /// The log likelihood of sheets `first`, `first + stride` and so on of the points. Sets the slopes.
  [[nodiscard]] INCERTA_HOST_DEVICE double over(Index first, Index stride) const {
    if (slopes != nullptr) PointTile::each(plan.parameters(), [&](int j) { slopes[j] = 0; });
    double log_likelihood = 0;
    for (Index index = first; index * pitch < points.count; index += stride) {
      const Range part = piece_of(points.count, pitch, index);
      log_likelihood += add_sheet((points.first + part.first) % data.points, static_cast<int>(part.count));
    }
    return log_likelihood;
  }

 private:
  [[nodiscard]] INCERTA_HOST_DEVICE float add_sheet(Index first_point, int count) const {
    const PointTile sheet(count);
    const auto load_row = [&](int column, float* to) {
      const float* from = data.values + column * data.pitch() + first_point;
      sheet.each_point([=](int p) { to[p] = from[p]; });
    };
    for (int input = 0; input < plan.widths[0]; ++input) load_row(input, rows + input * pitch);

    // Below each layer's activations is a row that marks the points, and so serves as the biases' input.
    float* in = rows;
    int offset = 0;
    for (int layer = 0;; ++layer) {
      float* present = in + plan.widths[layer] * pitch;
      sheet.each_point([=](int p) { present[p] = p < count ? 1.0F : 0.0F; });
      if (layer == plan.layers) break;
      const int inputs = plan.widths[layer];
      const int units = plan.widths[layer + 1];
      forward(sheet, {parameters + offset, parameters + offset + inputs * units, inputs, units},
              layer + 1 < plan.layers, in, present + pitch);
      offset += (inputs + 1) * units;
      in = present + pitch;
    }

    float* targets = in + (plan.outputs() + 1) * pitch;
    load_row(plan.widths[0], targets);
    const float log_likelihood = judge({sheet, in, targets - pitch, targets, targets + pitch, targets + 2 * pitch});
    if (slopes != nullptr) backward(sheet, in);
    return log_likelihood;
  }

  INCERTA_HOST_DEVICE void forward(const PointTile& sheet, const Layer& layer, bool hidden, const float* in,
                                   float* out) const {
    if (!hidden) return sheet.template apply<Then::nothing>(layer, in, out);
    if (plan.activation == Activation::relu) return sheet.template apply<Then::relu>(layer, in, out);
    sheet.template apply<Then::tanh>(layer, in, out);
  }

  [[nodiscard]] INCERTA_HOST_DEVICE float judge(const NetHead<PointTile>& head) const {
    if (plan.noisy_classes > 0) {
      head.noisy_classes(plan.outputs(), parameters + plan.weights,
                         slopes != nullptr ? slopes + plan.weights : nullptr);
    } else if (plan.likelihood == Likelihood::classes) {
      head.classes(plan.outputs());
    } else if (plan.likelihood == Likelihood::mixture_density) {
      head.mixture(plan.outputs() / 3, plan.noise_floor);
    } else {
      head.gaussian(plan.noise_floor, points.balanced);
    }
    return head.sheet.sum_of(head.log_likelihood, head.present);
  }

  // Each layer's activations give way to the gradient in its sums, once the layer above has used them.
  INCERTA_HOST_DEVICE void backward(const PointTile& sheet, float* errors) const {
    int offset = plan.weights;
    for (int layer = plan.layers - 1; layer >= 0; --layer) {
      const int inputs = plan.widths[layer];
      const int units = plan.widths[layer + 1];
      float* in = errors - (inputs + 1) * pitch;
      offset -= (inputs + 1) * units;
      float* to = slopes + offset;
      sheet.products(errors, units, in, inputs + 1, [=](int unit, int input, float sum) {
        to[input < inputs ? unit * inputs + input : units * inputs + unit] += sum;
      });
      if (layer == 0) return;
      const Layer reversed{parameters + offset, nullptr, units, inputs};
      if (plan.activation == Activation::relu) {
        sheet.template apply<Then::relu_slope>(reversed, errors, in);
      } else {
        sheet.template apply<Then::tanh_slope>(reversed, errors, in);
      }
      errors = in;
    }
  }
};

}  // namespace incerta::inline networks
