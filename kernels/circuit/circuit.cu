// A warp per configuration, with its signals on chip if they fit. Lanes run across the words of a signal, and where
// those are few, across gates too. Each gate waits for earlier ones, so latency bounds it.

#include "kernels/circuit/circuit.hpp"
#include "kernels/core/cuda/for_each_warp.cuh"

namespace incerta::inline circuit {
namespace {

struct CircuitWarp : WholeWarp {
  // Each lane takes one word of one gate. A gate may read another in the same warp, so the lanes pass their words round
  // until none changes, which takes as many rounds as those gates are deep.
  template <class GateAt, class Signal>
  __device__ void simulate(const int* targets, int count, int words, const GateAt& gate_at,
                           const Signal& signal) const {
    const int shift = highest_bit(words);
    const int end = count << shift;
    for (int first = 0; first < end; first += warp_lanes) {
      sync();
      const int at = smaller(first + member(), end - 1);
      const int w = at & (words - 1);
      const int target = targets[at >> shift];
      const Gate gate = gate_at(target);
      int lanes[2] = {-1, -1};
      for (int lane = 0; lane < smaller(warp_lanes, end - first) - words; lane += words) {
        const int other = __shfl_sync(whole_warp, target, lane);
        for (int side = 0; side < 2; ++side) lanes[side] = other == gate.inputs[side] ? lane + w : lanes[side];
      }
      Word inputs[2];
      for (int side = 0; side < 2; ++side) inputs[side] = lanes[side] < 0 ? signal(gate.inputs[side])[w] : 0;
      Word value = gate_word(gate.table, inputs[0], inputs[1]);
      for (bool has_changed = words < warp_lanes; __any_sync(whole_warp, has_changed);) {
        for (int side = 0; side < 2; ++side) {
          const Word passed = __shfl_sync(whole_warp, value, larger(lanes[side], 0));
          inputs[side] = lanes[side] < 0 ? inputs[side] : passed;
        }
        const Word next = gate_word(gate.table, inputs[0], inputs[1]);
        has_changed = next != value;
        value = next;
      }
      if (first + member() < end) signal(target)[w] = value;
    }
    sync();
  }

  // Each lane takes one of 32 cells, from the last. A mask follows what is in use among those, and then the lanes mark
  // the earlier signals that they read.
  template <class GateAt>
  __device__ void mark_inputs_in_use(int first_cell, int signals, const GateAt& gate_at, int* in_use) const {
    for (int first = signals - warp_lanes; first + warp_lanes > first_cell; first -= warp_lanes) {
      sync();
      const bool is_cell = first + member() >= first_cell;
      const int own = larger(first + member(), first_cell);
      const Gate gate = gate_at(own);
      const int read[] = {reads_first(gate.table) ? gate.inputs[0] : -1,
                          reads_second(gate.table) ? gate.inputs[1] : -1};
      unsigned nearby = 0;
      for (const int signal : read) nearby |= signal >= larger(first, first_cell) ? 1U << (signal - first) : 0;
      unsigned used = __ballot_sync(whole_warp, is_cell && in_use[own] != 0);
      for (unsigned left = used; left != 0;) {
        const int lane = highest_bit(left);
        used |= __shfl_sync(whole_warp, nearby, lane);
        left = used & ((1U << lane) - 1);
      }
      sync();
      for (const int signal : read) {
        if ((used >> member() & 1) != 0 && signal >= 0) atomicOr(&in_use[signal], 1);
      }
    }
    sync();
  }
};

struct SimulateRow {
  CircuitJob job;

  __device__ void operator()(CircuitWarp team, Index row, Word* memory) const { job.run<0>(team, row, memory); }
};

}  // namespace

void run_circuits(Cuda cuda, const CircuitJob& job) {
  for_each_warp_with<CircuitWarp, Word>(cuda, job.batch.genomes.shape[0], job.layout.simulator_words(),
                                        SimulateRow{job});
}

}  // namespace incerta::inline circuit
