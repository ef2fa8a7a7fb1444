// A layer of a net on a few vectors of points, with its weights broadcast. Included once per target.

#if defined(INCERTA_LAYER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef INCERTA_LAYER_INL
#undef INCERTA_LAYER_INL
#else
#define INCERTA_LAYER_INL
#endif

#include "kernels/core/cpu/vector_math-inl.hpp"
#include "kernels/networks/layer.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline networks {

/// tanh by a minimax rational fit, with a relative error under 5e-7. NaN may be lost.
HWY_INLINE Vector<float> fast_tanh(Vector<float> x) {
  constexpr float saturation = 7.9F;
  x = hn::Min(hn::Max(x, splat(-saturation)), splat(saturation));
  const auto square = x * x;
  return x * polynomial(square, 86371.3576, 11175.5703, 256.103588, 1) /
         polynomial(square, 86371.3576, 39965.9609, 2062.0106, 20.784881, 0.0216488272);
}

template <Epilogue Op>
HWY_INLINE void apply_epilogue(Vector<float> x, float* to) {
  if constexpr (Op == Epilogue::relu) x = hn::IfThenZeroElse(x < splat(0.0F), x);
  if constexpr (Op == Epilogue::tanh) x = fast_tanh(x);
  if constexpr (Op == Epilogue::tanh_or_nan) x = hn::IfThenElse(hn::IsNaN(x), x, fast_tanh(x));
  if constexpr (Op == Epilogue::relu_backward) x = hn::IfThenElseZero(load(to) > splat(0.0F), x);
  if constexpr (Op == Epilogue::tanh_backward) x *= hn::NegMulAdd(load(to), load(to), splat(1.0F));
  store(x, to);
}

// `Units` by `Vectors` sums stay in registers. With few of them, the inputs are dealt among `Chains` sets of sums,
// so that there are still enough independent multiply-adds.
template <Epilogue Op, Index Units, Index Vectors, Index Pitch, Index Chains = 1>
HWY_INLINE void compute_units(const Layer& layer, Index first, const float* HWY_RESTRICT in, float* HWY_RESTRICT out) {
  using V = Vector<float>;
  constexpr Index n = lanes<float>;
  V sums[Chains][Units][Vectors];
  for (Index chain = 0; chain < Chains; ++chain) {
    for (Index u = 0; u < Units; ++u) {
      const V bias = splat(chain == 0 && !is_backward(Op) ? layer.biases[first + u] : 0.0F);
      for (Index v = 0; v < Vectors; ++v) sums[chain][u][v] = bias;
    }
  }
  const auto add_input = [&](Index chain, Index input) HWY_ATTR {
    V values[Vectors];
    for (Index v = 0; v < Vectors; ++v) values[v] = load(in + input * Pitch + v * n);
    for (Index u = 0; u < Units; ++u) {
      const V weight = splat(layer.weight<Op>(first + u, input));
      for (Index v = 0; v < Vectors; ++v) sums[chain][u][v] = hn::MulAdd(weight, values[v], sums[chain][u][v]);
    }
  };
  Index input = 0;
  for (; input + Chains <= layer.inputs; input += Chains) {
    for (Index chain = 0; chain < Chains; ++chain) add_input(chain, input + chain);
  }
  if constexpr (Chains > 1) {
    for (; input < layer.inputs; ++input) add_input(0, input);
  }
  for (Index u = 0; u < Units; ++u) {
    for (Index v = 0; v < Vectors; ++v) {
      for (Index chain = 1; chain < Chains; ++chain) sums[0][u][v] += sums[chain][u][v];
      apply_epilogue<Op>(sums[0][u][v], out + (first + u) * Pitch + v * n);
    }
  }
}

/// Computes every unit of a layer on `Vectors` vectors of points. The rows of `in` and `out` are `Pitch` apart.
template <Epilogue Op, Index Vectors, Index Pitch>
HWY_NOINLINE void compute_layer(const Layer layer, const float* HWY_RESTRICT in, float* HWY_RESTRICT out) {
  Index unit = 0;
  for (; unit + 4 <= layer.units; unit += 4) compute_units<Op, 4, Vectors, Pitch>(layer, unit, in, out);
  if (unit + 2 <= layer.units) {
    compute_units<Op, 2, Vectors, Pitch, 2>(layer, unit, in, out);
    unit += 2;
  }
  if (unit < layer.units) compute_units<Op, 1, Vectors, Pitch, 4>(layer, unit, in, out);
}

// The weights of `Units` units stay in registers while all `columns` points pass.
template <Epilogue Op, Index Inputs, Index Units, Index Pitch>
HWY_INLINE void compute_thin_units(const Layer& layer, Index first, Index columns, const float* HWY_RESTRICT in,
                                   float* HWY_RESTRICT out) {
  Vector<float> biases[Units];
  Vector<float> weights[Units][Inputs];
  for (Index u = 0; u < Units; ++u) {
    biases[u] = splat(is_backward(Op) ? 0.0F : layer.biases[first + u]);
    for (Index input = 0; input < Inputs; ++input) weights[u][input] = splat(layer.weight<Op>(first + u, input));
  }
  for (Index p = 0; p < columns; p += lanes<float>) {
#pragma GCC unroll 4
    for (Index u = 0; u < Units; ++u) {
      Vector<float> sum = biases[u];
      for (Index input = 0; input < Inputs; ++input)
        sum = hn::MulAdd(weights[u][input], load(in + input * Pitch + p), sum);
      apply_epilogue<Op>(sum, out + (first + u) * Pitch + p);
    }
  }
}

/// Computes a layer of one or two inputs on all `columns` points.
template <Epilogue Op, Index Inputs, Index Pitch>
HWY_NOINLINE void compute_thin_layer(const Layer layer, Index columns, const float* HWY_RESTRICT in,
                                     float* HWY_RESTRICT out) {
  Index unit = 0;
  for (; unit + 4 <= layer.units; unit += 4) compute_thin_units<Op, Inputs, 4, Pitch>(layer, unit, columns, in, out);
  for (; unit < layer.units; ++unit) compute_thin_units<Op, Inputs, 1, Pitch>(layer, unit, columns, in, out);
}

}  // namespace incerta::HWY_NAMESPACE::inline networks
HWY_AFTER_NAMESPACE();

#endif
