// A batch is one thread's, and its configurations reuse one simulator's memory, which stays in cache. The loop is
// compiled for each vector target for the sake of the population count, which the baseline lacks.

#include "kernels/circuit/circuit.hpp"

#include "kernels/core/team.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/circuit/circuit.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline circuit {

INCERTA_FLATTEN void simulate_rows(const CircuitJob& job, Word* memory) {
  for (Index row = 0; row < job.rows(); ++row) {
    if (job.layout.words() == 1) {
      job.run<1>(row, memory);
    } else {
      job.run<0>(row, memory);
    }
  }
}

}  // namespace incerta::HWY_NAMESPACE::inline circuit
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline circuit {

HWY_EXPORT(simulate_rows);

void run_circuits(Cpu cpu, const CircuitJob& job) {
  Scratch::Frame frame(cpu.scratch);
  HWY_DYNAMIC_DISPATCH(simulate_rows)(job, frame.take<Word>(Simulator<0>::memory_for(job.layout)));
}

}  // namespace incerta::inline circuit
#endif
