// A thread takes 64 rows at a time, whose registers stay in the first-level cache, so that decoding an instruction is
// shared by several vectors. Loads and stores of those registers bound it.

#include "kernels/expressions/machine.hpp"

#include "kernels/core/parallel.hpp"
#include "kernels/core/team.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/expressions/machine.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline expressions {

struct RowLanes {
  static constexpr int most = 64;
  static constexpr int group = 16;
  int groups;

  [[nodiscard]] int width() const { return groups * group; }
  template <class Body>
  void each(const Body& body) const {
    for (int first = 0; first < width(); first += group) SingleThread::each(group, [=](int i) { body(first + i); });
  }
};

INCERTA_FLATTEN void run_rows(const MachineJob& job, Range rows, double* file) {
  for (Index block = 0; block < ceil_div(rows.count, RowLanes::most); ++block) {
    const auto [first, count] = piece_of(rows.count, RowLanes::most, block);
    job.run(RowLanes{static_cast<int>(ceil_div(count, RowLanes::group))}, rows.first + first, static_cast<int>(count),
            file, RowLanes::most);
  }
}

}  // namespace incerta::HWY_NAMESPACE::inline expressions
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline expressions {

HWY_EXPORT(run_rows);

void run_machine(Cpu cpu, const MachineJob& job) {
  constexpr Index rows_a_task = 1024;
  const Index rows = job.results.shape[0];
  const Index file_size = Index{job.registers} * HWY_NAMESPACE::RowLanes::most;
  Scratch::Frame frame(cpu.scratch);
  auto* files = frame.take<double>(workers_for(cpu, ceil_div(rows, rows_a_task)) * file_size);
  parallel_for(cpu, ceil_div(rows, rows_a_task), [&](Index task, int worker) {
    HWY_DYNAMIC_DISPATCH(run_rows)(job, piece_of(rows, rows_a_task, task), files + worker * file_size);
  });
}

}  // namespace incerta::inline expressions
#endif
