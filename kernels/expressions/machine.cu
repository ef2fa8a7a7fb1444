// A thread takes a row at a time. A warp reads one instruction together and never diverges before it defuzzifies, and
// its registers lie side by side, in a file that is sized to stay in the second-level cache.

#include "incerta/launch.cuh"
#include "kernels/core/cuda/warp.cuh"
#include "kernels/expressions/machine.hpp"

namespace incerta::inline expressions {
namespace {

constexpr unsigned rule_threads = 128;

struct OneLane {
  __device__ static int width() { return 1; }
  template <class Body>
  __device__ static void each(const Body& body) {
    body(0);
  }
};

__global__ void __launch_bounds__(rule_threads, 2) run_rules_kernel(RuleJob job, double* files, Index threads) {
  for (Index row = global_thread(); row < job.results.shape[0]; row += threads)
    job.run(OneLane{}, row, 1, files + global_thread(), threads);
}

}  // namespace

void run_rules(Cuda cuda, const RuleJob& job) {
  constexpr Index cached_numbers = Index{4} << 20;
  const Index cached = larger<Index>(cached_numbers / job.registers / rule_threads, 1);
  // Idle multiprocessors cost more than cache misses, so a large file may take eight times that.
  const Index fitting = larger(cached, smaller<Index>(8 * cached, cuda.multiprocessors));
  const Index blocks =
      smaller(ceil_div(job.results.shape[0], rule_threads), smaller<Index>(fitting, 8 * cuda.multiprocessors));
  if (blocks == 0) return;
  Scratch::Frame frame(cuda.scratch);
  const Index threads = blocks * rule_threads;
  launch(cuda.stream, {static_cast<unsigned>(blocks), rule_threads}, run_rules_kernel, job,
         frame.take<double>(threads * job.registers), threads);
}

}  // namespace incerta::inline expressions
