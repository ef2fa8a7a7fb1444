// Each thread selects and sorts the best of its own part, and the parts are then merged in pairs.

#include "kernels/graph/top_k.hpp"

#include <algorithm>

#include "kernels/core/cpu/radix_sort.hpp"
#include "kernels/core/parallel.hpp"

namespace incerta::inline graph {

void find_top_k(Cpu cpu, const TopKJob& job) {
  struct Entry {
    std::uint64_t key;
    Index position;
  };
  const auto better = [](const Entry& a, const Entry& b) {
    return a.key != b.key ? a.key < b.key : a.position < b.position;
  };
  const Index count = job.scores.size();
  const Index k = job.positions.size();
  constexpr Index scores_worth_a_thread = 1 << 14;
  constexpr Index partial_sort_ratio = 8;  // A partial sort is used where it keeps less than one score in this many.
  Index length = ceil_div(count, workers_for(cpu, count / scores_worth_a_thread));
  Scratch::Frame frame(cpu.scratch);
  auto* entries = frame.take<Entry>(count);
  auto* merged = frame.take<Entry>(count);

  parallel_for(cpu, ceil_div(count, length), [&](Index task, int /*worker*/) {
    const Range part = piece_of(count, length, task);
    for (Index i = part.first; i < part.end(); ++i) {
      entries[i] = {best_first_key(load_real(job.scores, i)), i};
    }
    Entry* first = entries + part.first;
    if (k < part.count / partial_sort_ratio) return std::partial_sort(first, first + k, first + part.count, better);
    const Entry* sorted =
        radix_sort(first, merged + part.first, part.count, 64, [](const Entry& entry) { return entry.key; });
    if (sorted != first) std::copy_n(sorted, part.count, first);
  });
  for (; length < count; length *= 2) {
    parallel_for(cpu, ceil_div(count, 2 * length), [&](Index task, int /*worker*/) {
      const Range pair = piece_of(count, 2 * length, task);
      const Index left = std::min(length, pair.count);
      const Entry* first = entries + pair.first;
      std::merge(first, first + std::min(k, left), first + left, first + left + std::min(k, pair.count - left),
                 merged + pair.first, better);
    });
    std::swap(entries, merged);
  }
  for_each_index(cpu, k, [&](Index place) { job.write(place, entries[place].position); });
}

}  // namespace incerta::inline graph
