// A thread takes a configuration, on a bench of its own. Each gate waits for earlier ones, so latency bounds it.

#include "kernels/circuit/circuit.hpp"
#include "kernels/core/cuda/for_each.cuh"

namespace incerta::inline circuit {
namespace {

struct RunOnBench {
  CircuitJob job;
  Word* memory;

  __device__ void operator()(Index row) const { job.run<0>(row, memory + row * Bench<0>::memory_for(job.plan)); }
};

}  // namespace

void run_circuits(Cuda cuda, const CircuitJob& job) {
  Scratch::Frame frame(cuda.scratch);
  for_each_index(cuda, job.rows(), RunOnBench{job, frame.take<Word>(job.rows() * Bench<0>::memory_for(job.plan))});
}

}  // namespace incerta::inline circuit
