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

struct CircuitThread : SingleThread {
  template <class GateAt, class Signal>
  static void simulate(const int* targets, int count, int words, const GateAt& gate_at, const Signal& signal) {
    for (int i = 0; i < count; ++i) {
      const Gate gate = gate_at(targets[i]);
      const Word* a = signal(gate.inputs[0]);
      const Word* b = signal(gate.inputs[1]);
      each(words, [=, to = signal(targets[i])](int w) { to[w] = gate_word(gate.table, a[w], b[w]); });
    }
  }

  template <class GateAt>
  static void mark_inputs_in_use(int first_cell, int signals, const GateAt& gate_at, int* in_use) {
    for (int s = signals - 1; s >= first_cell; --s) {
      if (in_use[s] == 0) continue;
      const Gate gate = gate_at(s);
      in_use[gate.inputs[0]] |= static_cast<int>(reads_first(gate.table));
      in_use[gate.inputs[1]] |= static_cast<int>(reads_second(gate.table));
    }
  }
};

INCERTA_FLATTEN void simulate_rows(const CircuitJob& job, Word* memory) {
  for (Index row = 0; row < job.batch.genomes.shape[0]; ++row) {
    if (job.layout.words() == 1) {
      job.run<1>(CircuitThread{}, row, memory);
    } else {
      job.run<0>(CircuitThread{}, row, memory);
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
  HWY_DYNAMIC_DISPATCH(simulate_rows)(job, frame.take<Word>(job.layout.simulator_words()));
}

}  // namespace incerta::inline circuit
#endif
