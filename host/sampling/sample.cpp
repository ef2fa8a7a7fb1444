#include <algorithm>
#include <chrono>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "host/core/machine_limits.hpp"
#include "incerta/sampling.hpp"
#include "kernels/core/memory.hpp"
#include "kernels/core/reduce.hpp"
#include "kernels/sampling/walkers.hpp"

namespace incerta {
namespace {

WalkRules rules_for(const Context& ctx, Shape<3> shape, const SampleOptions& options) {
  constexpr Index most_draws = 1'000'000'000;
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
  return {
      options.seed,
      static_cast<int>(dimensions),
      static_cast<int>(options.warmup),
      options.trajectory == Trajectory::nuts ? options.max_depth : 0,
      static_cast<int>(options.steps),
      options.mass_matrix == MassMatrix::dense || (options.mass_matrix == MassMatrix::automatic && dimensions <= 32),
      options.target_acceptance,
      options.step_size};
}

// All chains, in the groups that the density sees: one on a GPU, and enough on the CPU to occupy its threads.
template <class Real>
class Sampler {
 public:
  Sampler(Context& ctx, const LogDensity<Real>& density, const WalkRules& rules, const Input<2>& start,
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
    Walkers<Real> group{};
    group.rules = rules;
    group.start = start;
    group.draws = draws;
    group.faults = {fault_, 0, 0};
    if (on_cpu) require_host_memory("sampling", static_cast<double>(chains) * group.vector_room() * sizeof(Real));
    states_ = {frame_.take<Walker>(chains), {chains}, ctx.device()};
    dispatch(ctx, [&](auto backend) { set_zero(backend, states_.data, chains); });

    const Index group_size = on_cpu ? std::max(std::min<Index>(chains / 64, 16), ceil_div(chains, 1024)) : chains;
    for (; group.first < chains; group.first += group_size) {
      group.count = std::min(group_size, chains - group.first);
      group.states = states_.data + group.first;
      group.vectors = frame_.take<Real>(group.count * group.vector_room());
      group.positions = frame_.take<Real>(group.count * rules.dimensions);
      group.gradients = frame_.take<Real>(group.count * rules.dimensions);
      group.log_densities = frame_.take<double>(group.count);
      group.moving = frame_.take<std::int32_t>(group.count);
      dispatch(ctx, [&](auto backend) {
        set_zero(backend, group.log_densities, group.count);
        step_walkers(backend, group);
      });
      groups_.push_back(group);
    }
  }

  /// Takes a round of steps, in which no chain goes past draw `limit`. Their number changes no result.
  void walk(Index limit) {
    const auto began = std::chrono::steady_clock::now();
    for_each_batch(ctx_, std::ssize(groups_), [&](Context& worker, Index index) {
      Walkers<Real> group = groups_[index];
      group.limit = static_cast<int>(group.rules.warmup + limit);
      const Device device = worker.device();
      const Shape<2> shape{group.count, group.rules.dimensions};
      const DensityBatch<Real> batch{{group.positions, shape, device},
                                     {group.log_densities, {group.count}, device},
                                     {group.gradients, shape, device},
                                     {group.moving, {group.count}, device}};
      dispatch(worker, [&](auto backend) {
        for (Index step = 0; step < round_steps_; ++step) {
          density_(worker, batch);
          if (!step_walkers(backend, group)) break;
        }
      });
    });
    throw_if_faulted(ctx_, fault_);
    const Index most_steps = ctx_.backend() == Backend::cpu ? 1 << 16 : 256;
    if (std::chrono::steady_clock::now() - began < std::chrono::milliseconds(10))
      round_steps_ = std::min(2 * round_steps_, most_steps);
  }

  WalkProgress progress(Index iterations) {
    return dispatch(ctx_, [&](auto backend) {
      Scratch::Frame frame(backend.scratch);
      auto* sum = frame.take<WalkProgress>(1);
      reduce_indices(backend, states_.size(), ProgressOfWalker{states_.data, iterations}, sum);
      return read_back(backend, sum);
    });
  }

  SampleResult result(Index draws) {
    SampleResult result{.draws = draws, .chains = {}};
    for (const Walker& walker : download(ctx_, states_)) {
      const double kept = std::max(1, walker.iteration - groups_.front().rules.warmup);
      result.chains.push_back(
          {walker.step_size, walker.kept_acceptance_sum / kept, walker.divergences, walker.saturated});
      result.divergences += walker.divergences;
      result.gradients += walker.gradients;
    }
    return result;
  }

 private:
  Context& ctx_;
  const LogDensity<Real>& density_;
  // Apart from the context's scratch, which can then grow to fit the density after its first call.
  Scratch memory_;
  Scratch::Frame frame_;
  FaultKey* fault_;
  View<Walker> states_;
  std::vector<Walkers<Real>> groups_;
  Index round_steps_ = 8;
};

// Fills `ring` round and round. `take` hears how many draws every chain has, and says how many it has now taken out.
template <class Real, class Take>
SampleResult run_sampler(Context& ctx, const LogDensity<Real>& density, const WalkRules& rules, Index draws,
                         const View<Real, 3>& ring, const SampleOptions& options, const Take& take) {
  Sampler<Real> sampler(ctx, density, rules, options.start, ring);
  const Index iterations = options.warmup + draws;
  Index taken = 0;
  while (taken < draws) {
    sampler.walk(std::min(draws, taken + ring.shape[1]));
    const WalkProgress left = sampler.progress(iterations);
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
  const WalkRules rules = rules_for(ctx, draws.shape, options);
  require_view(ctx, "draws", draws, draws.shape);
  return run_sampler<Real>(ctx, density, rules, draws.shape[1], draws, options, [](Index ready) { return ready; });
}

// The ring has two halves, so that quick chains fill one while slow ones finish the other.
template <class Real>
SampleResult sample_into(Context& ctx, const std::type_identity_t<LogDensity<Real>>& density, Shape<3> shape,
                         const std::type_identity_t<DrawSink<Real>>& sink, const SampleOptions& options) {
  const WalkRules rules = rules_for(ctx, shape, options);
  require(static_cast<bool>(sink), "there is no sink for the draws");
  const Index chains = shape[0];
  const Index draws = shape[1];
  const Index dimensions = shape[2];
  const Index half = std::clamp<Index>((Index{1} << 24) / (chains * dimensions), 1, std::min<Index>(draws, 64));
  const Array<Real> memory(ctx, {2 * half * chains * dimensions});
  const View<Real, 3> ring(memory.data, {chains, 2 * half, dimensions}, {dimensions, chains * dimensions, 1},
                           ctx.device());
  Index taken = 0;
  return run_sampler<Real>(ctx, density, rules, draws, ring, options, [&](Index ready) {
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
