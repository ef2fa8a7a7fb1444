#include <algorithm>
#include <chrono>

#include "host/core/arguments.hpp"
#include "host/core/callback.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "host/core/memory/machine_limits.hpp"
#include "incerta/sampling.hpp"
#include "kernels/core/memory.hpp"
#include "kernels/core/reduce.hpp"
#include "kernels/sampling/chains.hpp"

namespace incerta {
namespace {

SamplerConfig config_for(const Context& ctx, Shape<3> shape, const SampleOptions& options) {
  constexpr Index most_draws = 1'000'000'000;
  constexpr Index largest_automatic_dense = 32;
  const auto& [chains, draws, dimensions] = shape.along;
  require_between("the number of chains", chains, 1, Index{1} << 24);
  require_between("the number of draws", draws, 1, most_draws);
  require_between("the number of dimensions", dimensions, 1, Index{1} << 24);
  require_between("warmup", options.warmup, 0, most_draws);
  require_between("target_acceptance", options.target_acceptance, 0.1, 0.9999);
  require_between("step_size", options.step_size, 1e-30, 1e30);
  require_between("max_depth", options.max_depth, 1, 20);
  require_between("steps", options.steps, 1, Index{1} << 20);
  require_optional_input(ctx, "start", options.start, {chains, dimensions});
  if (options.mass_matrix == MassMatrix::dense) require_between("a dense mass matrix's size", dimensions, 1, 1024);
  return {.seed = options.seed,
          .dimensions = static_cast<int>(dimensions),
          .warmup = static_cast<int>(options.warmup),
          .max_depth = options.trajectory == Trajectory::nuts ? options.max_depth : 0,
          .steps = static_cast<int>(options.steps),
          .dense = options.mass_matrix == MassMatrix::dense ||
                   (options.mass_matrix == MassMatrix::automatic && dimensions <= largest_automatic_dense),
          .target_acceptance = options.target_acceptance,
          .first_step_size = options.step_size};
}

// All chains, in the groups that the density sees: one on a GPU, and enough on the CPU to occupy its threads.
template <class Real>
class Sampler {
 public:
  Sampler(Context& ctx, const LogDensity<Real>& density, const SamplerConfig& config, const Input<2>& start,
          const View<Real, 3>& draws)
      : ctx_(ctx),
        density_(density),
        memory_(ctx.allocator(), Scratch::Growth::none),
        frame_(memory_),
        fault_(frame_.take<FaultKey>(1)) {
    clear_fault(ctx, fault_);
    require(static_cast<bool>(density), "there is no log density");
    const Index chains = draws.shape[0];
    const bool on_cpu = ctx.backend() == Backend::cpu;
    ChainGroup<Real> group{};
    group.config = config;
    group.start = start;
    group.draws = draws;
    group.faults = {fault_, 0, 0};
    if (on_cpu) require_host_memory("sampling", static_cast<double>(chains) * group.vector_room() * sizeof(Real));
    states_ = {frame_.take<ChainState>(chains), {chains}, ctx.device()};
    dispatch(ctx, [&](auto backend) { set_zero(backend, states_.data, chains); });

    constexpr Index fewest_groups = 64;
    constexpr Index most_groups = 1024;
    constexpr Index preferred_size = 16;
    const Index group_size =
        on_cpu ? std::max(std::min(chains / fewest_groups, preferred_size), ceil_div(chains, most_groups)) : chains;
    for (; group.first < chains; group.first += group_size) {
      group.count = std::min(group_size, chains - group.first);
      group.states = states_.data + group.first;
      group.vectors = frame_.take<Real>(group.count * group.vector_room());
      group.positions = frame_.take<Real>(group.count * config.dimensions);
      group.gradients = frame_.take<Real>(group.count * config.dimensions);
      group.log_densities = frame_.take<double>(group.count);
      group.active = frame_.take<std::int32_t>(group.count);
      dispatch(ctx, [&](auto backend) {
        set_zero(backend, group.log_densities, group.count);
        step_chains(backend, group);
      });
      groups_.push_back(group);
    }
  }

  /// Takes a round of steps, in which no chain goes past draw `limit`. Rounds lengthen while they are quick, and
  /// their length changes no result.
  void run_round(Index limit) {
    constexpr Index most_cpu_steps = 1 << 16;
    constexpr Index most_gpu_steps = 256;
    constexpr std::chrono::milliseconds quick_round(10);
    const auto began = std::chrono::steady_clock::now();
    for_each_batch(ctx_, std::ssize(groups_), [&](Context& worker, Index index) {
      ChainGroup<Real> group = groups_[index];
      group.limit = static_cast<int>(group.config.warmup + limit);
      const Device device = worker.device();
      const Shape<2> shape{group.count, group.config.dimensions};
      const DensityBatch<Real> batch{.positions = {group.positions, shape, device},
                                     .log_density = {group.log_densities, {group.count}, device},
                                     .gradient = {group.gradients, shape, device},
                                     .flags = {group.active, {group.count}, device}};
      dispatch(worker, [&](auto backend) {
        for (Index step = 0; step < round_steps_; ++step) {
          density_(worker, batch);
          if (!step_chains(backend, group)) break;
        }
      });
    });
    throw_if_faulted(ctx_, fault_);
    const Index most_steps = ctx_.backend() == Backend::cpu ? most_cpu_steps : most_gpu_steps;
    if (std::chrono::steady_clock::now() - began < quick_round) round_steps_ = std::min(2 * round_steps_, most_steps);
  }

  SamplerProgress progress(Index iterations) {
    return dispatch(ctx_, [&](auto backend) {
      Scratch::Frame frame(backend.scratch);
      auto* sum = frame.take<SamplerProgress>(1);
      reduce_indices(backend, states_.size(), ProgressOfChain{states_.data, iterations}, sum);
      return read_back(backend, sum);
    });
  }

  SampleResult result(Index draws) {
    SampleResult result{.draws = draws, .chains = {}};
    for (const ChainState& state : download(ctx_, states_)) {
      const double kept = std::max(1, state.iteration - groups_.front().config.warmup);
      result.chains.push_back({.step_size = state.step_size,
                               .mean_acceptance = state.kept_acceptance_sum / kept,
                               .divergences = state.divergences,
                               .saturated = state.saturated});
      result.divergences += state.divergences;
      result.gradients += state.gradients;
    }
    return result;
  }

 private:
  Context& ctx_;
  const LogDensity<Real>& density_;
  // The chains stay out of the context's scratch, which can then grow to fit the density after its first call.
  Scratch memory_;
  Scratch::Frame frame_;
  FaultKey* fault_;
  View<ChainState> states_;
  std::vector<ChainGroup<Real>> groups_;
  Index round_steps_ = 8;
};

// Uses `ring` as a ring buffer of draws. `take` is given the number of draws that every chain has, and returns the
// number that it has taken out so far.
template <class Real, class Take>
SampleResult run_sampler(Context& ctx, const LogDensity<Real>& density, const SamplerConfig& config, Index draws,
                         const View<Real, 3>& ring, const SampleOptions& options, const Take& take) {
  const LogDensity<Real> callback = for_host_or_device(ctx, density);
  Sampler<Real> sampler(ctx, callback, config, options.start, ring);
  const Index iterations = options.warmup + draws;
  Index taken = 0;
  while (taken < draws) {
    sampler.run_round(std::min(draws, taken + ring.shape[1]));
    const SamplerProgress left = sampler.progress(iterations);
    taken = take(std::max<Index>(0, draws - left.most_left));
    const double share = 1 - static_cast<double>(left.draws_left) / static_cast<double>(iterations * ring.shape[0]);
    if (!options.progress(share)) break;
  }
  SampleResult result = sampler.result(taken);
  if (taken < draws) result.stopped_by = Stop::progress;
  return result;
}

}  // namespace

template <class Real>
SampleResult sample(Context& ctx, const std::type_identity_t<LogDensity<Real>>& density, const View<Real, 3>& draws,
                    const SampleOptions& options) {
  const SamplerConfig config = config_for(ctx, draws.shape, options);
  require_view(ctx, "draws", draws, draws.shape);
  return run_sampler<Real>(ctx, density, config, draws.shape[1], draws, options, [](Index ready) { return ready; });
}

// The ring has two halves, so that quick chains fill one while slow ones finish the other.
template <class Real>
SampleResult sample_into(Context& ctx, const std::type_identity_t<LogDensity<Real>>& density, Shape<3> shape,
                         const std::type_identity_t<DrawSink<Real>>& sink, const SampleOptions& options) {
  const SamplerConfig config = config_for(ctx, shape, options);
  require(static_cast<bool>(sink), "there is no sink for the draws");
  const Index chains = shape[0];
  const Index draws = shape[1];
  const Index dimensions = shape[2];
  constexpr Index most_half_values = Index{1} << 24;
  constexpr Index most_half_draws = 64;
  const Index half = std::clamp<Index>(most_half_values / (chains * dimensions), 1, std::min(draws, most_half_draws));
  const Array<Real> memory(ctx, {2 * half * chains * dimensions});
  const View<Real, 3> ring(memory.data, {chains, 2 * half, dimensions}, {dimensions, chains * dimensions, 1},
                           ctx.device());
  Index taken = 0;
  return run_sampler<Real>(ctx, density, config, draws, ring, options, [&](Index ready) {
    while (taken < draws && ready >= std::min(draws, taken + half)) {
      const Index count = std::min(half, draws - taken);
      sink(ctx, {&ring(0, taken % (2 * half), 0), {count * chains, dimensions}, ctx.device()});
      taken += count;
    }
    return taken;
  });
}

template SampleResult sample(Context&, const LogDensity<float>&, const View<float, 3>&, const SampleOptions&);
template SampleResult sample(Context&, const LogDensity<double>&, const View<double, 3>&, const SampleOptions&);
template SampleResult sample_into<float>(Context&, const LogDensity<float>&, Shape<3>, const DrawSink<float>&,
                                         const SampleOptions&);
template SampleResult sample_into<double>(Context&, const LogDensity<double>&, Shape<3>, const DrawSink<double>&,
                                          const SampleOptions&);

}  // namespace incerta
