#include "kernels/evolution/survival.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/core/cpu/radix_sort.hpp"
#include "kernels/core/reduce.hpp"

namespace incerta::inline evolution {
namespace {

// The context's threads as one team.
struct CpuGrid {
  Cpu cpu;

  template <class Body>
  void each(Index count, const Body& body) const {
    for_each_index(cpu, count, body);
  }

  // A long run of terms seldom has a new best, so unlike a tree of short ones, its branches are predicted.
  template <class Term>
  [[nodiscard]] TermOf<Term> sum(Index count, const Term& term) const {
    return reduce_ranges(cpu, count, [&term](Range range) {
      const Term local = term;  // A copy that stores cannot alias stays in registers.
      TermOf<Term> total{};
      for (Index i = range.first; i < range.end(); ++i) total = total + local(i);
      return total;
    });
  }

  static bool leads() { return true; }
  void rank(const Ranking& ranking) const;
  void copy(const RowCopy& job) const;
};

void CpuGrid::rank(const Ranking& ranking) const {
  constexpr Index partial_sort_ratio = 16;
  constexpr Index candidates_per_task = 4096;
  const Pool& pool = ranking.pool;
  const Islands islands = pool.islands;
  const bool from_best = ranking.from == Ranking::From::best;
  if (ranking.count == 1 && from_best && pool.generations() == 1) {
    ranking.ranked[0] = sum(pool.size(), ArgMax{pool.first.keys}).individual;
    return;
  }
  Scratch::Frame frame(cpu.scratch);
  auto* candidates = frame.take<Candidate>(2 * pool.size());
  const auto rank_island = [&](Index task) {
    const auto island = static_cast<std::uint32_t>(task);
    const Index wanted = ranking.wanted_of(island);
    Candidate* const first = candidates + islands.before(island) * pool.generations();
    Candidate* end = first;
    for (Index offset = 0; offset < pool.size(); offset += islands.individuals) {
      for (Index at = offset + island; at < offset + islands.individuals; at += islands.count)
        *end++ = {pool.key(at), at};
    }
    const Index size = end - first;
    const Candidate* sorted = first;
    if (from_best && partial_sort_ratio * wanted < size) {
      std::partial_sort(first, first + wanted, end, [](const Candidate& a, const Candidate& b) { return a.beats(b); });
    } else {
      sorted = sort_by_key(first, first + pool.size(), size, [](const Candidate& one) { return ~one.key; });
    }
    for (Index place = 0; place < wanted; ++place)
      ranking.ranked[islands.member(island, place)] = sorted[from_best ? place : size - 1 - place].individual;
  };
  for_each_index(cpu, islands.count, rank_island, ceil_div(candidates_per_task * islands.count, pool.size()));
}

void CpuGrid::copy(const RowCopy& job) const {
  constexpr Index words_per_task = 1 << 16;
  constexpr Index score_words = 8;  // About what a row holds beside its genome.
  const Index words = job.to.words;
  const auto copy_row = [&job, words](Index i) {
    if (job.sources[i] < 0) return;
    const Individuals rows = job.from.rows_of(job.sources[i]);
    const Index source = job.from.row_of(job.sources[i]);
    const Index target = job.target_of(i);
    std::memcpy(job.to.genomes + target * words, rows.genomes + source * words, 4 * static_cast<std::size_t>(words));
    job.copy_scores(rows, source, target);
  };
  for_each_index(cpu, job.count, copy_row, ceil_div(words_per_task, words + score_words));
}

}  // namespace

void survive(Cpu cpu, const SurvivalJob& job) {
  const CpuGrid grid{cpu};
  job.record(grid);
  job.select(grid);
  job.migrate(grid);
}

void summarize(Cpu cpu, const SummaryJob& job) {
  const CpuGrid grid{cpu};
  job(grid);
}

}  // namespace incerta::inline evolution
