// A net on too few points to fill a vector. Lanes run along the draws instead, or along draws and units where draws are
// few. Each weight is loaded for one multiply-add, so the cache that holds the weights bounds it.
//
// A pack is 16 floats: one weight of each of `Draws` draws, for each of 16 / `Draws` units. A group of draws holds,
// layer after layer, packs of weights [units, inputs] and then of biases. Activations are [units, draws].

#include "kernels/networks/few_points.hpp"

#include <algorithm>

#include "kernels/core/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/networks/few_points.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "kernels/networks/layer-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline networks {
namespace {

constexpr Index pack = DrawGroups::pack;
constexpr Index pack_vectors = pack / lanes<float>;

// Vector `v` of a pack that holds one input of each draw, over and over.
template <Index Draws>
HWY_INLINE Vector<float> spread_input(const float* input, Index v) {
  if constexpr (Draws == 1) return splat(*input);
  if constexpr (Draws >= lanes<float>) return load(input + v * lanes<float> % Draws);
  return hn::LoadDup128(Tag<float>(), input);
}

// `Packs` packs of units, whose inputs are dealt among `Chains` sets of sums to have enough independent multiply-adds.
template <Epilogue Op, Index Draws, Index Packs, Index Chains>
HWY_INLINE void compute_packs(const Layer& layer, Index first, const float* HWY_RESTRICT in, float* HWY_RESTRICT out) {
  constexpr Index n = lanes<float>;
  const float* weights = layer.weights + first * layer.inputs * pack;
  Vector<float> sums[Chains][Packs][pack_vectors];
  for (Index i = 0; i < Chains * Packs * pack_vectors; ++i) {
    sums[i / pack_vectors / Packs][i / pack_vectors % Packs][i % pack_vectors] =
        i < Packs * pack_vectors ? load(layer.biases + first * pack + i * n) : splat(0.0F);
  }
  const auto add_input = [&](Index chain, Index input) HWY_ATTR {
    for (Index v = 0; v < pack_vectors; ++v) {
      const Vector<float> value = spread_input<Draws>(in + input * Draws, v);
      for (Index p = 0; p < Packs; ++p)
        sums[chain][p][v] =
            hn::MulAdd(load(weights + (p * layer.inputs + input) * pack + v * n), value, sums[chain][p][v]);
    }
  };
  Index input = 0;
  for (; input + Chains <= layer.inputs; input += Chains) {
    for (Index chain = 0; chain < Chains; ++chain) add_input(chain, input + chain);
  }
  for (; Chains > 1 && input < layer.inputs; ++input) add_input(0, input);
  for (Index p = 0; p < Packs; ++p) {
    for (Index v = 0; v < pack_vectors; ++v) {
      for (Index chain = 1; chain < Chains; ++chain) sums[0][p][v] += sums[chain][p][v];
      apply_epilogue<Op>(sums[0][p][v], out + (first + p) * pack + v * n);
    }
  }
}

// The layer's `units` count packs.
template <Epilogue Op, Index Draws>
HWY_NOINLINE void compute_packed_layer(const Layer layer, const float* HWY_RESTRICT in, float* HWY_RESTRICT out) {
  constexpr Index at_once = pack_vectors <= 2 ? 4 : 1;
  Index first = 0;
  for (; first + at_once <= layer.units; first += at_once) compute_packs<Op, Draws, at_once, 1>(layer, first, in, out);
  for (; first < layer.units; ++first) compute_packs<Op, Draws, 1, at_once>(layer, first, in, out);
}

// Runs one group, whose first draw is the job's `first`, which may be negative.
template <Index Draws>
void evaluate_group(const NetworkJob& job, const float* group, Index first, float* const (&buffers)[2]) {
  const Range draws{std::max<Index>(first, 0),
                    std::min(first + Draws, job.values.shape[0]) - std::max<Index>(first, 0)};
  for (Index point = 0; point < job.values.shape[1]; ++point) {
    for (Index input = 0; input < job.widths.front(); ++input)
      std::fill_n(buffers[0] + input * Draws, Draws, nan_unless_finite(job.inputs(point, input)));
    const float* parameters = group;
    for (std::size_t to = 1; to < job.widths.size(); ++to) {
      const Index inputs = job.widths[to - 1];
      const Index packs = ceil_div(job.widths[to], pack / Draws);
      const Layer layer{
          .weights = parameters, .biases = parameters + packs * inputs * pack, .inputs = inputs, .units = packs};
      const auto compute = to + 1 == job.widths.size()          ? compute_packed_layer<Epilogue::none, Draws>
                           : job.activation == Activation::relu ? compute_packed_layer<Epilogue::relu, Draws>
                                                                : compute_packed_layer<Epilogue::tanh_or_nan, Draws>;
      compute(layer, buffers[(to - 1) % 2], buffers[to % 2]);
      parameters = layer.biases + packs * pack;
    }
    const float* outputs = buffers[(job.widths.size() - 1) % 2] + (draws.first - first);
    const Index stride = job.values.strides[0];
    for (Index output = 0; output < job.widths.back(); ++output, outputs += Draws) {
      float* to = &job.values(draws.first, point, output);
      for (Index i = 0; i < draws.count; ++i) to[i * stride] = outputs[i];
    }
  }
}

}  // namespace

void pack_group(const NetworkJob& job, const DrawGroups& groups, Index first, float* to) {
  const Index last = job.weights.shape[0] - 1;
  if (groups.draws == pack && first + pack <= last + 1 && job.weights.shape[1] >= block_lanes<float>) {
    for (Index lane = 0; lane < pack; lane += lanes<float>)
      transpose_columns(&job.weights(first + lane, 0), job.weights.strides[0], job.weights.shape[1], to + lane, pack);
    return;
  }
  // Spare lanes repeat the last draw or unit.
  const Index units_in_pack = pack / groups.draws;
  Index start = 0;
  for (std::size_t layer = 1; layer < job.widths.size(); ++layer) {
    const Index units = job.widths[layer];
    for (const Index columns : {job.widths[layer - 1], Index{1}}) {
      for (Index unit = 0; unit < round_up(units, units_in_pack); ++unit) {
        for (Index draw = 0; draw < groups.draws; ++draw) {
          const float* row = &job.weights(std::min(first + draw, last), start + std::min(unit, units - 1) * columns);
          float* lane = to + unit / units_in_pack * columns * pack + unit % units_in_pack * groups.draws + draw;
          for (Index column = 0; column < columns; ++column) lane[column * pack] = row[column];
        }
      }
      start += units * columns;
      to += ceil_div(units, units_in_pack) * columns * pack;
    }
  }
}

void evaluate_groups(Cpu cpu, const NetworkJob& job, const DrawGroups& groups) {
  constexpr Index floats_worth_a_task = Index{1} << 18;
  const bool is_prepared = job.prepared != nullptr;
  const Index origin = is_prepared ? job.first_draw : 0;
  const Index first_group = origin / groups.draws;
  const Index count = ceil_div(origin + job.values.shape[0], groups.draws) - first_group;
  const Index task_groups = ceil_div(floats_worth_a_task, groups.floats * job.values.shape[1]);
  const Index activations = round_up(std::ranges::max(job.widths), pack) * groups.draws;
  const Index room = 2 * activations + (is_prepared ? 0 : groups.floats);
  Scratch::Frame frame(cpu.scratch);
  auto* workspaces = frame.take<float>(room * cpu.threads);
  const auto evaluate = groups.draws == pack ? evaluate_group<pack>
                        : groups.draws == 1  ? evaluate_group<1>
                                             : evaluate_group<4>;
  parallel_for(cpu, ceil_div(count, task_groups), [&](Index task, int worker) {
    float* workspace = workspaces + worker * room;
    float* packed = workspace + 2 * activations;
    const Range own = piece_of(count, task_groups, task);
    for (Index group = first_group + own.first; group < first_group + own.end(); ++group) {
      if (!is_prepared) pack_group(job, groups, group * groups.draws, packed);
      evaluate(job, is_prepared ? job.prepared + group * groups.floats : packed, group * groups.draws - origin,
               {workspace, workspace + activations});
    }
  });
}

}  // namespace incerta::HWY_NAMESPACE::inline networks
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline networks {

HWY_EXPORT(pack_group);
HWY_EXPORT(evaluate_groups);

DrawGroups::DrawGroups(std::span<const Index> widths, Index all_draws) {
  for (const Index size : {pack, Index{4}, Index{1}}) {
    Index own = 0;
    for (std::size_t layer = 1; layer < widths.size(); ++layer)
      own += (widths[layer - 1] + 1) * ceil_div(widths[layer], pack / size) * pack;
    if (floats > 0 && own * ceil_div(all_draws, size) >= floats * count) continue;
    draws = size;
    count = ceil_div(all_draws, size);
    floats = own;
  }
}

void evaluate_few_points(Cpu cpu, const NetworkJob& job, const DrawGroups& groups) {
  HWY_DYNAMIC_DISPATCH(evaluate_groups)(cpu, job, groups);
}

Index prepared_size(Cpu /*cpu*/, const NetworkJob& job) {
  // Weights beyond the cache come from memory no faster in any other layout.
  constexpr Index most_floats = Index{1} << 23;
  const DrawGroups groups(job.widths, job.all_draws);
  return groups.count * groups.floats <= most_floats ? groups.count * groups.floats : 0;
}

void prepare_weights(Cpu cpu, const NetworkJob& job, float* to) {
  const DrawGroups groups(job.widths, job.all_draws);
  parallel_for(cpu, groups.count, [&](Index group, int /*worker*/) {
    HWY_DYNAMIC_DISPATCH(pack_group)(job, groups, group * groups.draws, to + group * groups.floats);
  });
}

}  // namespace incerta::inline networks
#endif
