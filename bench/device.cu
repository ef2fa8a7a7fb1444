// The costs that bound every other GPU workload.

#include "bench/workload.hpp"
#ifdef __CUDACC__
#include "incerta/launch.cuh"
#endif

namespace incerta::bench {

#ifdef __CUDACC__
namespace {

__global__ void empty_kernel() {}

Workload copy_within_device(Context& ctx, Index bytes) {
  const auto from = share(Array<std::byte>(ctx, {bytes}));
  const auto to = share(Array<std::byte>(ctx, {bytes}));
  check_cuda(cudaMemsetAsync(from->data, 1, bytes, ctx.stream()));
  return {[=, &ctx] { copy(ctx, *from, *to); }, {.bytes = 2.0 * static_cast<double>(bytes)}};
}

Workload copy_from_host(Context& ctx, Index bytes) {
  const auto from = share(std::vector<std::byte>(bytes, std::byte{1}));
  const auto to = share(Array<std::byte>(ctx, {bytes}));
  return {[=, &ctx] { copy(ctx, view(*from), *to); }, {.bytes = static_cast<double>(bytes)}};
}

Workload launch_empty_kernels(Context& ctx, bool waits_for_each) {
  constexpr int calls = 1000;
  const auto run = [=, &ctx] {
    void* no_arguments = nullptr;
    for (int call = 1; call <= calls; ++call) {
      check_cuda(cudaLaunchKernel(empty_kernel, 1, 32, &no_arguments, 0, ctx.stream()));
      if (waits_for_each || call == calls) ctx.check();
    }
  };
  return {.run = run, .least = {.launches = calls}, .counters = {{"calls", calls}}};
}

}  // namespace

void add_device(Suite& suite) {
  if (suite.backend() == Backend::cpu) return;
  const Index bytes = suite.size(Index{1} << 30, 1 << 20);
  suite.add("device", "copy", [=](Context& ctx) { return copy_within_device(ctx, bytes); });
  suite.add("device", "upload", [=](Context& ctx) { return copy_from_host(ctx, bytes); });
  suite.add("device", "launch", [](Context& ctx) { return launch_empty_kernels(ctx, false); });
  suite.add("device", "launch-and-wait", [](Context& ctx) { return launch_empty_kernels(ctx, true); });
}
#else
void add_device(Suite& /*suite*/) {}
#endif

}  // namespace incerta::bench
