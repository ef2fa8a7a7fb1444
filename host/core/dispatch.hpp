#pragma once

// How a host algorithm reaches its context's back end.

#include <memory>
#include <optional>
#include <vector>

#include "incerta/array.hpp"
#include "incerta/context.hpp"
#include "kernels/core/backend.hpp"
#include "kernels/core/cuda/blas.hpp"
#include "kernels/core/cuda/device.hpp"
#include "kernels/core/fault.hpp"
#include "kernels/core/parallel.hpp"

namespace incerta {

struct Context::State {
  State(std::shared_ptr<Allocator> source, Checks when, Device where = host, Stream queue = nullptr);

  Device device;
  Stream stream;
  Checks checks;
  int threads = 1;
  /// Whether `Context::automatic` picked its GPU, and how often its stream has been asked for.
  bool was_picked = false;
  Index stream_uses = 0;
  /// Null if the user stated `threads`.
  std::unique_ptr<ThreadGovernors> governors;
  DeviceInfo gpu;
  std::shared_ptr<Allocator> allocator;
  Scratch scratch;
  Blas blas;
  Array<FaultKey> deferred_fault;
  /// One single-threaded context per thread, made on first use.
  std::vector<Context> workers;
  /// A CUDA context's companion for the steps that run on the host.
  std::optional<Context> on_host;

  void make_workers();
  Cpu cpu() { return {scratch, threads, governors.get()}; }
};

/// Where a step that runs on the host under either back end gets its threads and scratch.
inline Context& host_context(Context& ctx) { return ctx.state().on_host ? *ctx.state().on_host : ctx; }

inline Cpu host_backend(Context& ctx) { return host_context(ctx).state().cpu(); }

/// Calls `step(Cpu)` or `step(Cuda)`. A build without CUDA never instantiates the second.
template <class Step>
decltype(auto) dispatch(Context& ctx, Step&& step) {
  Context::State& state = ctx.state();
#if INCERTA_WITH_CUDA
  if (state.device != host) {
    const CurrentDevice current(state.device);
    current.require();
    ++state.stream_uses;
    return step(Cuda{.scratch = state.scratch,
                     .stream = state.stream,
                     .multiprocessors = state.gpu.multiprocessors,
                     .compute_capability = state.gpu.compute_capability,
                     .blas = state.blas});
  }
#endif
  return step(state.cpu());
}

/// A copy of a back end that works in other scratch.
inline Cpu with_scratch(Cpu cpu, Scratch& scratch) { return {scratch, cpu.threads, cpu.governors}; }
inline Cuda with_scratch(Cuda cuda, Scratch& scratch) {
  return {.scratch = scratch,
          .stream = cuda.stream,
          .multiprocessors = cuda.multiprocessors,
          .compute_capability = cuda.compute_capability,
          .blas = cuda.blas};
}

/// Calls `body(context, batch)` for each batch. The CPU runs several at once, each with a single-threaded context, so
/// that calls made inside do not multiply the threads. A lone batch keeps the whole context.
template <class Body>
void for_each_batch(Context& ctx, Index batches, const Body& body, Runs runs = Runs::unrelated) {
  Context::State& state = ctx.state();
  if (state.threads == 1 || batches == 1) {
    for (Index batch = 0; batch < batches; ++batch) body(ctx, batch);
    return;
  }
  state.make_workers();
  parallel_for(
      state.cpu(), batches,
      [&](Index batch, int worker) { body(state.workers[static_cast<std::size_t>(worker)], batch); }, runs);
  // A lone batch would have run here, with buffers for every thread.
  Scratch::Frame(state.scratch).leave_room(ctx.scratch_size().per_thread * state.workers.size());
}

}  // namespace incerta
