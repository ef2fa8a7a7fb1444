#include "kernels/evolution/ranking.hpp"

#include <algorithm>

namespace incerta {

void rank_best(Cpu cpu, Merits merits, Index size, Index count, Candidate* best) {
  Scratch::Frame frame(cpu.scratch);
  auto* all = frame.take<Candidate>(size);
  for (Index individual = 0; individual < size; ++individual) all[individual] = Nominate{merits}(individual);
  std::partial_sort_copy(all, all + size, best, best + count,
                         [](const Candidate& a, const Candidate& b) { return a.beats(b); });
}

}  // namespace incerta
