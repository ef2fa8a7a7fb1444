#include "kernels/evolution/permutation.hpp"

#include "kernels/core/team.hpp"

namespace incerta::inline evolution {

// Bound by the items' scattered reads and writes, so wider vectors would gain little. Rows reuse one workspace.
void permute(Cpu cpu, const PermutationJob& job) {
  Scratch::Frame frame(cpu.scratch);
  PermutationJob one = job;
  one.workspace = frame.take<int>(job.workspace_per_row());
  for (; one.rows.first < job.rows.end(); ++one.rows.first) one(SingleThread{}, 0);
}

}  // namespace incerta::inline evolution
