#include <algorithm>
#include <chrono>

#include "host/core/arguments.hpp"
#include "host/core/callback.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "host/core/memory/machine_limits.hpp"
#include "host/sampling/gradient_check.hpp"
#include "host/sampling/sampler.hpp"
#include "host/sampling/warmup.hpp"
#include "kernels/core/memory.hpp"
#include "kernels/core/reduce.hpp"

namespace incerta {
namespace {

// Pooling shortens the learning of the mass matrix, but each chain must still find the posterior by itself.
Index default_warmup(Index chains, const SampleOptions& options) {
  constexpr double alone = 1000;
  constexpr Index shortest = 150;
  if (options.adaptation == Adaptation::separate) chains = 1;
  return std::max(shortest, static_cast<Index>(alone / std::sqrt(static_cast<double>(chains))));
}

SamplerConfig config_for(const Context& ctx, Shape<3> shape, const SampleOptions& options) {
  constexpr Index most_draws = 1'000'000'000;
  const auto& [chains, draws, dimensions] = shape.along;
  require_between("the number of chains", chains, 1, Index{1} << 24);
  require_between("the number of draws", draws, 1, most_draws);
  require_between("the number of dimensions", dimensions, 1, Index{1} << 24);
  const Index warmup = options.warmup.value_or(default_warmup(chains, options));
  const Index superchains = options.superchains.value_or(chains);
  require_between("warmup", warmup, 0, most_draws);
  if (options.target_acceptance) require_between("target_acceptance", *options.target_acceptance, 0.1, 0.9999);
  require(superchains > 0 && chains % superchains == 0, "[[superchains]] must divide the number of chains");
  require_between("step_size", options.step_size, 1e-30, 1e30);
  require_between("max_depth", options.max_depth, 1, 20);
  require_between("steps", options.steps, 1, Index{1} << 20);
  if (options.batch_size) require_between("batch_size", *options.batch_size, 1, Index{1} << 24);
  require_optional_input(ctx, "start", options.start, {chains, dimensions});
  if (options.mass_matrix == MassMatrix::dense) require_between("a dense mass matrix's size", dimensions, 1, 1024);
  return {.seed = options.seed,
          .dimensions = static_cast<int>(dimensions),
          .warmup = static_cast<int>(warmup),
          .max_depth = options.trajectory == Trajectory::nuts ? options.max_depth : 0,
          .steps = static_cast<int>(options.steps),
          .superchain_size = chains / superchains,
          .first_step_size = options.step_size};
}

// All chains, in the groups that the density sees: one on a GPU, and enough on the CPU to occupy its threads.
template <class Real>
class Sampler {
 public:
  Sampler(Context& ctx, const LogDensity<Real>& density, const FusedSteps<Real>& fused, const SamplerConfig& config,
          const SampleOptions& options, const View<Real, 3>& draws)
      : ctx_(ctx),
        density_(density),
        fused_(fused),
        warmup_(ctx, config, draws.shape[0], options),
        memory_(ctx.allocator(), Scratch::Growth::none),
        frame_(memory_),
        fault_(frame_.take<FaultKey>(1)) {
    clear_fault(ctx, fault_);
    require(static_cast<bool>(density), "there is no log density");
    const Index chains = draws.shape[0];
    const bool on_cpu = ctx.backend() == Backend::cpu;
    ChainGroup<Real> group{};
    group.config = config;
    group.start = options.start;
    if (options.keep_statistics) {
      statistics_ = Array<DrawStatistics, 2>(ctx, {chains, draws.shape[1]});
      dispatch(ctx, [&](auto backend) { set_zero(backend, statistics_.data, statistics_.size()); });
    }
    group.statistics = statistics_.data;
    group.mass = warmup_.mass();
    group.draws = draws;
    group.faults = {fault_, 0, 0};
    if (on_cpu) require_host_memory("sampling", static_cast<double>(chains) * group.vector_room() * sizeof(Real));
    states_ = {frame_.take<ChainState>(chains), {chains}, ctx.device()};
    dispatch(ctx, [&](auto backend) { set_zero(backend, states_.data, chains); });

    constexpr Index fewest_groups = 64;
    constexpr Index most_groups = 1024;
    constexpr Index preferred_size = 16;
    const Index usual_size = std::max(std::min(chains / fewest_groups, preferred_size), ceil_div(chains, most_groups));
    const Index group_size = on_cpu ? std::min(chains, options.batch_size.value_or(usual_size)) : chains;
    if (options.check_gradient) checks_ = check_gradient(ctx, density, group_size, config.dimensions, options);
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
    constexpr Index most_without_launches = 1 << 16;
    constexpr Index most_with_launches = 256;
    constexpr std::chrono::milliseconds quick_round(10);
    const auto began = std::chrono::steady_clock::now();
    for_each_batch(ctx_, std::ssize(groups_), [&](Context& worker, Index index) {
      ChainGroup<Real> group = groups_[index];
      group.window = warmup_.window();
      group.limit = warmup_.is_over() ? static_cast<int>(group.config.warmup + limit) : group.window.last;
      if (fused_) return fused_(worker, group, round_steps_);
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
    const Index most_steps = pays_for_idle_steps() ? most_with_launches : most_without_launches;
    if (std::chrono::steady_clock::now() - began < quick_round) round_steps_ = std::min(2 * round_steps_, most_steps);
  }

  /// Also ends a window of warm-up, if every chain has finished it.
  SamplerProgress progress(Index iterations) {
    const SamplerProgress left = dispatch(ctx_, [&](auto backend) {
      Scratch::Frame frame(backend.scratch);
      auto* sum = frame.take<SamplerProgress>(1);
      reduce_indices(backend, states_.size(), ProgressOfChain{states_.data, iterations}, sum);
      return read_back(backend, sum);
    });
    if (!warmup_.is_over() && iterations - left.most_left == warmup_.window().last) {
      warmup_.finish_window(states_);
      if (pays_for_idle_steps()) round_steps_ = first_round_steps;
    }
    return left;
  }

  SampleResult result(Index draws) {
    SampleResult result{.draws = draws, .gradients = checks_, .chains = {}, .restarts = warmup_.restarts()};
    const std::vector<DrawStatistics> all = download(ctx_, statistics_);
    for (auto chain = all.begin(); chain != all.end(); chain += statistics_.shape[1])
      result.statistics.insert(result.statistics.end(), chain, chain + draws);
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
  static constexpr Index first_round_steps = 8;

  [[nodiscard]] bool pays_for_idle_steps() const { return ctx_.backend() != Backend::cpu && !fused_; }

  Context& ctx_;
  const LogDensity<Real>& density_;
  const FusedSteps<Real>& fused_;
  Warmup<Real> warmup_;
  Array<DrawStatistics, 2> statistics_;
  Index checks_ = 0;
  // The chains stay out of the context's scratch, which can then grow to fit the density after its first call.
  Scratch memory_;
  Scratch::Frame frame_;
  FaultKey* fault_;
  View<ChainState> states_;
  std::vector<ChainGroup<Real>> groups_;
  Index round_steps_ = fused_ ? 16 * first_round_steps : first_round_steps;
};

// Uses `ring` as a ring buffer of draws. `take` is given the number of draws that every chain has, and returns the
// number that it has taken out so far.
template <class Real, class Take>
SampleResult run_sampler(Context& ctx, const LogDensity<Real>& density, const FusedSteps<Real>& fused,
                         const SamplerConfig& config, Index draws, const View<Real, 3>& ring,
                         const SampleOptions& options, const Take& take) {
  const LogDensity<Real> callback = for_host_or_device(ctx, density);
  Sampler<Real> sampler(ctx, callback, fused, config, options, ring);
  const Index iterations = config.warmup + draws;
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
SampleResult sampling::sample_by(Context& ctx, const LogDensity<Real>& density, const FusedSteps<Real>& fused,
                                 const View<Real, 3>& draws, const SampleOptions& options) {
  const SamplerConfig config = config_for(ctx, draws.shape, options);
  require_view(ctx, "draws", draws, draws.shape);
  return run_sampler<Real>(ctx, density, fused, config, draws.shape[1], draws, options,
                           [](Index ready) { return ready; });
}

template <class Real>
SampleResult sample(Context& ctx, const std::type_identity_t<LogDensity<Real>>& density, const View<Real, 3>& draws,
                    const SampleOptions& options) {
  return sample_by<Real>(ctx, density, {}, draws, options);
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
  SampleOptions streamed = options;
  streamed.keep_statistics = false;
  return run_sampler<Real>(ctx, density, {}, config, draws, ring, streamed, [&](Index ready) {
    while (taken < draws && ready >= std::min(draws, taken + half)) {
      const Index count = std::min(half, draws - taken);
      sink(ctx, {&ring(0, taken % (2 * half), 0), {count * chains, dimensions}, ctx.device()});
      taken += count;
    }
    return taken;
  });
}

template SampleResult sampling::sample_by(Context&, const LogDensity<float>&, const FusedSteps<float>&,
                                          const View<float, 3>&, const SampleOptions&);
template SampleResult sample(Context&, const LogDensity<float>&, const View<float, 3>&, const SampleOptions&);
template SampleResult sample(Context&, const LogDensity<double>&, const View<double, 3>&, const SampleOptions&);
template SampleResult sample_into<float>(Context&, const LogDensity<float>&, Shape<3>, const DrawSink<float>&,
                                         const SampleOptions&);
template SampleResult sample_into<double>(Context&, const LogDensity<double>&, Shape<3>, const DrawSink<double>&,
                                          const SampleOptions&);

}  // namespace incerta
