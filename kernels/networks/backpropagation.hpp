#pragma once

// A net's log likelihood and its gradient, a tile of points at a time. Beyond a point tile's own operations,
// `PointTile` needs `apply<Epilogue>(layer, in, out)`.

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
  float* gradient;
  /// [plan.tile_rows(), pitch]
  float* rows;

  /// The log likelihood of tiles `first`, `first + stride` and so on of the points. Sets `gradient`.
  [[nodiscard]] INCERTA_HOST_DEVICE double run(Index first, Index stride) const {
    if (gradient != nullptr) PointTile::each(plan.parameters(), [&](int j) { gradient[j] = 0; });
    double log_likelihood = 0;
    for (Index index = first; index * pitch < points.count; index += stride) {
      const Range part = piece_of(points.count, pitch, index);
      log_likelihood += add_tile((points.first + part.first) % data.points, static_cast<int>(part.count));
    }
    return log_likelihood;
  }

 private:
  [[nodiscard]] INCERTA_HOST_DEVICE float add_tile(Index first_point, int count) const {
    const PointTile tile(count);
    const auto load_row = [&](int column, float* to) {
      const float* from = data.values + column * data.pitch() + first_point;
      tile.each_point([=](int p) { to[p] = from[p]; });
    };
    for (int input = 0; input < plan.widths[0]; ++input) load_row(input, rows + input * pitch);

    // Below each layer's activations is a row that marks the points, and so serves as the biases' input.
    float* in = rows;
    int offset = 0;
    for (int layer = 0;; ++layer) {
      float* present = in + plan.widths[layer] * pitch;
      tile.each_point([=](int p) { present[p] = p < count ? 1.0F : 0.0F; });
      if (layer == plan.layers) break;
      const int inputs = plan.widths[layer];
      const int units = plan.widths[layer + 1];
      forward(tile,
              {.weights = parameters + offset,
               .biases = parameters + offset + inputs * units,
               .inputs = inputs,
               .units = units},
              layer + 1 < plan.layers, in, present + pitch);
      offset += (inputs + 1) * units;
      in = present + pitch;
    }

    float* targets = in + (plan.outputs() + 1) * pitch;
    load_row(plan.widths[0], targets);
    const float log_likelihood = loss({.tile = tile,
                                       .outputs = in,
                                       .present = targets - pitch,
                                       .targets = targets,
                                       .log_likelihood = targets + pitch,
                                       .workspace = targets + 2 * pitch});
    if (gradient != nullptr) backward(tile, in);
    return log_likelihood;
  }

  INCERTA_HOST_DEVICE void forward(const PointTile& tile, const Layer& layer, bool hidden, const float* in,
                                   float* out) const {
    if (!hidden) return tile.template apply<Epilogue::none>(layer, in, out);
    if (plan.activation == Activation::relu) return tile.template apply<Epilogue::relu>(layer, in, out);
    tile.template apply<Epilogue::tanh>(layer, in, out);
  }

  // Returns the tile's log likelihood, which is minus the usual loss, and replaces the outputs with its gradient.
  [[nodiscard]] INCERTA_HOST_DEVICE float loss(const NetHead<PointTile>& head) const {
    if (plan.noisy_classes > 0) {
      head.noisy_classes(plan.outputs(), parameters + plan.weights,
                         gradient != nullptr ? gradient + plan.weights : nullptr);
    } else if (plan.likelihood == Likelihood::classes) {
      head.classes(plan.outputs());
    } else if (plan.likelihood == Likelihood::mixture_density) {
      head.mixture(plan.outputs() / 3, plan.noise_floor);
    } else {
      head.gaussian(plan.noise_floor, points.beta_nll);
    }
    return head.tile.sum_of(head.log_likelihood, head.present);
  }

  // Each layer's activations are overwritten by the gradient in its sums, once the layer above has used them.
  INCERTA_HOST_DEVICE void backward(const PointTile& tile, float* deltas) const {
    int offset = plan.weights;
    for (int layer = plan.layers - 1; layer >= 0; --layer) {
      const int inputs = plan.widths[layer];
      const int units = plan.widths[layer + 1];
      float* in = deltas - (inputs + 1) * pitch;
      offset -= (inputs + 1) * units;
      float* to = gradient + offset;
      tile.products(deltas, units, in, inputs + 1, [=](int unit, int input, float sum) {
        to[input < inputs ? unit * inputs + input : units * inputs + unit] += sum;
      });
      if (layer == 0) return;
      const Layer transposed{.weights = parameters + offset, .biases = nullptr, .inputs = units, .units = inputs};
      if (plan.activation == Activation::relu) {
        tile.template apply<Epilogue::relu_backward>(transposed, deltas, in);
      } else {
        tile.template apply<Epilogue::tanh_backward>(transposed, deltas, in);
      }
      deltas = in;
    }
  }
};

}  // namespace incerta::inline networks
