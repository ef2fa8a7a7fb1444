#include "kernels/evolution/survival.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/core/cpu/radix_sort.hpp"
#include "kernels/core/parallel.hpp"

namespace incerta::inline evolution {

void rank_islands(Cpu cpu, const Pool& pool, Index count, Index* best) {
  constexpr Index partial_sort_ratio = 16;
  constexpr Index candidates_per_task = 4096;
  const Islands islands = pool.islands;
  const Index all = islands.individuals * pool.generations();
  Scratch::Frame frame(cpu.scratch);
  auto* candidates = frame.take<Candidate>(2 * all);
  const auto rank = [&](Index task) {
    const auto island = static_cast<std::uint32_t>(task);
    const Index wanted = ceil_div(count - island, islands.count);
    Candidate* const first = candidates + islands.before(island) * pool.generations();
    Candidate* end = first;
    for (Index offset = 0; offset < all; offset += islands.individuals) {
      for (Index at = offset + island; at < offset + islands.individuals; at += islands.count)
        *end++ = {pool.key(at), at};
    }
    const Candidate* sorted = first;
    if (partial_sort_ratio * wanted < end - first) {
      std::partial_sort(first, first + wanted, end, [](const Candidate& a, const Candidate& b) { return a.beats(b); });
    } else {
      sorted = sort_by_key(first, first + all, end - first, [](const Candidate& one) { return ~one.key; });
    }
    for (Index place = 0; place < wanted; ++place) best[islands.member(island, place)] = sorted[place].individual;
  };
  for_each_index(cpu, islands.count, rank, ceil_div(candidates_per_task * islands.count, all));
}

void copy_rows(Cpu cpu, const RowCopy& job) {
  constexpr Index words_per_task = 1 << 16;
  constexpr Index score_words = 8;  // About what a row holds beside its genome.
  const Index words = job.to.words;
  const auto copy = [&job, words](Index i) {
    if (job.sources[i] < 0) return;
    const Individuals rows = job.from.rows_of(job.sources[i]);
    const Index source = job.from.row_of(job.sources[i]);
    const Index target = job.targets != nullptr ? job.targets[i] : i;
    std::memcpy(job.to.genomes + target * words, rows.genomes + source * words, 4 * static_cast<std::size_t>(words));
    job.copy_scores(rows, source, target);
  };
  for_each_index(cpu, job.count, copy, ceil_div(words_per_task, words + score_words));
}

}  // namespace incerta::inline evolution
