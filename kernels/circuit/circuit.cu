// A thread takes a configuration, with a simulator of its own. Each gate waits for earlier ones, so latency bounds it.

#include "kernels/circuit/circuit.hpp"
#include "kernels/core/cuda/for_each.cuh"

namespace incerta::inline circuit {
namespace {

struct SimulateRow {
  CircuitJob job;
  Word* memory;

  __device__ void operator()(Index row) const { job.run<0>(row, memory + row * Simulator<0>::memory_for(job.layout)); }
};

}  // namespace

void run_circuits(Cuda cuda, const CircuitJob& job) {
  Scratch::Frame frame(cuda.scratch);
  for_each_index(cuda, job.rows(),
                 SimulateRow{job, frame.take<Word>(job.rows() * Simulator<0>::memory_for(job.layout))});
}

}  // namespace incerta::inline circuit
