// A batch is one thread's, and its configurations take turns on one bench, which stays in cache. It is compiled for
// each vector target for the sake of the bit count, which the baseline lacks.

#include "kernels/circuit/circuit.hpp"

#include "kernels/core/team.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/circuit/circuit.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline circuit {

INCERTA_FLATTEN void run_on_bench(const CircuitJob& job, Word* memory) {
  for (Index row = 0; row < job.rows(); ++row)
    job.plan.words() == 1 ? job.run<1>(row, memory) : job.run<0>(row, memory);
}

}  // namespace incerta::HWY_NAMESPACE::inline circuit
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline circuit {

HWY_EXPORT(run_on_bench);

void run_circuits(Cpu cpu, const CircuitJob& job) {
  Scratch::Frame frame(cpu.scratch);
  HWY_DYNAMIC_DISPATCH(run_on_bench)(job, frame.take<Word>(Bench<0>::memory_for(job.plan)));
}

}  // namespace incerta::inline circuit
#endif
