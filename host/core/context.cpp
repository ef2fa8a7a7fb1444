#include "incerta/context.hpp"

#include <hwy/targets.h>
#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "host/core/memory/machine_limits.hpp"
#include "kernels/core/memory.hpp"

namespace incerta {
namespace {

constexpr int most_threads = 4096;

// After fork, GNU OpenMP waits for ever for the parent's idle threads, which the child lacks. Ending them first lets
// each process start its own.
[[maybe_unused]] const int fork_handler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);

void prepare_deferred_checks(Context& ctx) {
  Context::State& state = ctx.state();
  if (state.checks != Checks::deferred) return;
  state.deferred_fault = Array<FaultKey>(ctx, {1});
  clear_fault(ctx, state.deferred_fault.data);
}

}  // namespace

Context::State::State(std::shared_ptr<Allocator> source, Checks when, Device where, Stream queue)
    : device(where),
      stream(queue),
      checks(when),
      allocator(std::move(source)),
      scratch(allocator, when == Checks::deferred && where != host ? Scratch::Growth::keep_outgrown
                                                                   : Scratch::Growth::replace_block),
      blas(queue) {}

Context::Context(std::unique_ptr<State> state) : state_(std::move(state)) { prepare_deferred_checks(*this); }
Context::Context(Context&& other) noexcept = default;
Context& Context::operator=(Context&& other) noexcept = default;
Context::~Context() = default;

Context Context::automatic(const CudaOptions& on_gpu, const CpuOptions& on_cpu) {
  try {
    CudaOptions options = on_gpu;
    if (options.host_threads == 0) options.host_threads = on_cpu.threads;
    Context picked = cuda(options);
    picked.state().was_picked = true;
    return picked;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unavailable) throw;
    return cpu(on_cpu);
  }
}

Context Context::cpu(const CpuOptions& options) {
  require_between("threads", options.threads, 0, most_threads);
  auto state = std::make_unique<State>(options.allocator ? options.allocator : make_host_allocator(), options.checks);
  state->threads = options.threads > 0 ? options.threads : default_thread_count();
  if (options.threads == 0 && std::getenv("OMP_NUM_THREADS") == nullptr)
    state->governors = std::make_unique<ThreadGovernors>();
  return Context(std::move(state));
}

Context Context::cuda([[maybe_unused]] const CudaOptions& options) {
#if INCERTA_WITH_CUDA
  const Device device{options.device};
  auto state = std::make_unique<State>(make_device_allocator(device, options.stream, options.allocator), options.checks,
                                       device, options.stream);
  state->on_host = cpu({.threads = options.host_threads});
  state->gpu = describe_device(device);
  CurrentDevice current(device);
  current.require();
  if (options.make_current) current.keep();
  require_usable(device);
  return Context(std::move(state));
#else
  throw Error(ErrorCode::unavailable, "this build of incerta has no CUDA back end");
#endif
}

Backend Context::backend() const { return state_->device == host ? Backend::cpu : Backend::cuda; }
Device Context::device() const { return state_->device; }
Stream Context::stream() const {
  ++state_->stream_uses;
  return state_->stream;
}
int Context::threads() const { return state_->threads; }
int Context::host_threads() const { return state_->on_host ? state_->on_host->threads() : threads(); }
const std::shared_ptr<Allocator>& Context::allocator() const { return state_->allocator; }

std::string Context::description() const {
  if (backend() == Backend::cuda) return "cuda (" + state_->gpu.name + ")";
  return "cpu (" + vector_target() + ", " + std::to_string(threads()) + (threads() == 1 ? " thread)" : " threads)");
}

ScratchSize Context::scratch_size() const {
  ScratchSize size{.shared = state_->scratch.capacity()};
  for (const Context& worker : state_->workers) {
    size.per_thread = std::max(size.per_thread, worker.state_->scratch.capacity());
  }
  return size;
}

void Context::reserve(ScratchSize size) {
  state_->scratch.reserve(size.shared);
  if (size.per_thread == 0) return;
  state_->make_workers();
  for (Context& worker : state_->workers) worker.state_->scratch.reserve(size.per_thread);
}

void Context::check() {
  if (state_->checks == Checks::deferred) return throw_if_faulted(*this, state_->deferred_fault.data);
  dispatch(*this, [](auto backend) { wait(backend); });
}

void Context::State::make_workers() {
  while (std::ssize(workers) < threads) workers.push_back(Context::cpu({.threads = 1, .allocator = allocator}));
}

std::vector<DeviceInfo> cuda_devices() {
#if INCERTA_WITH_CUDA
  return list_devices();
#else
  return {};
#endif
}

bool built_with_cuda() { return INCERTA_WITH_CUDA; }

std::string vector_target() { return hwy::TargetName(hwy::SupportedAndGeneratedTargets().front()); }

std::string version() { return INCERTA_VERSION; }

}  // namespace incerta
