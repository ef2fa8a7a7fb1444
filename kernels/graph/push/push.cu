// A block per query, with an open-addressed table of the rows reached in global memory, where it stays in L2. A round
// picks rows with a thread each, and pushes them with a warp each. Mass is in fixed point, so that atomic sums are
// exact and results do not depend on the schedule. The latency of those atomics bounds it.

#include "kernels/graph/push/push.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "incerta/launch.cuh"
#include "kernels/core/cuda/for_each.cuh"
#include "kernels/core/cuda/warp.cuh"
#include "kernels/core/memory.hpp"

namespace incerta::inline graph {
namespace {

constexpr int query_threads = 256;
constexpr NodeId no_row = -1;
using Mass = unsigned long long;  // The type of CUDA's atomicAdd.

struct Cell {
  NodeId row;
  /// Its out-degree, or 0 if it dangles.
  float degree;
  Mass residual;
  Mass pushed;
};

struct Push {
  Index row;
  Mass amount;
};

// Each block has `cells` cells, and lists of half as many.
struct Tables {
  int cells;
  Cell* table;
  int* reached;
  Push* pushes;
};

struct MassTotals {
  Mass reached;
  Mass residual;
  double greatest;

  __device__ friend MassTotals operator+(MassTotals a, MassTotals b) {
    return {a.reached + b.reached, a.residual + b.residual, fmax(a.greatest, b.greatest)};
  }
};

// The better candidate is the greater.
struct Candidate {
  Mass mass;
  Index node;

  __device__ friend bool operator<(Candidate a, Candidate b) {
    return a.mass != b.mass ? a.mass < b.mass : a.node > b.node;
  }
  __device__ friend Candidate operator+(Candidate a, Candidate b) { return a < b ? b : a; }
};

class BlockPusher {
 public:
  /// `counts` is shared, and holds the numbers of rows reached and of pushes.
  __device__ BlockPusher(const PushJob& job, const Tables& tables, int* counts)
      : job_(job),
        cells_(tables.cells),
        table_(tables.table + Index{blockIdx.x} * tables.cells),
        reached_(tables.reached + Index{blockIdx.x} * (tables.cells / 2)),
        pushes_(tables.pushes + Index{blockIdx.x} * (tables.cells / 2)),
        counts_(counts),
        unit_(0x1p62 * (1 - job.damping)) {}

  __device__ PushOutcome answer(Index query) {
    for (int cell = block_thread(); cell < cells_; cell += query_threads) table_[cell] = {no_row, 0, 0, 0};
    if (block_thread() == 0) counts_[0] = 0;
    __syncthreads();
    const Range seeds{job_.seeds.offsets[query], job_.seeds.offsets[query + 1] - job_.seeds.offsets[query]};
    for (Index seed = seeds.first + block_thread(); seed < seeds.end(); seed += query_threads)
      add(job_.row_of_node[job_.seeds.nodes[seed]], job_.seeds.weights[seed] * unit_);
    for (Index work = seeds.count;;) {
      __syncthreads();
      const int rows = counts_[0];
      if (rows >= most_rows()) return {PushOutcome::out_of_room, 0};
      const MassTotals totals = add_up(rows);
      // Each amount was rounded down, by less than 1.
      const double reached = static_cast<double>(totals.reached) / unit_;
      const double lost = static_cast<double>(work) / unit_;
      const double residual = static_cast<double>(totals.residual) / unit_;
      const double bound = job_.error_bound(reached, residual, work) + 2 * lost / (1 - job_.damping);
      if (bound <= job_.tolerance) {
        write_best(query, rows, unit_ * job_.most_mass(reached, residual));
        return {PushOutcome::answered, bound};
      }
      work += rows + pick_rows(rows, PushJob::threshold_for(totals.greatest));
      if (totals.greatest == 0 || work > job_.most_work) return {PushOutcome::spread_too_far, 0};
      push_picked();
    }
  }

 private:
  // Threads that find room at once may each add a row past this.
  [[nodiscard]] __device__ int most_rows() const { return cells_ / 2 - query_threads; }

  __device__ void add(NodeId row, double amount) {
    constexpr unsigned golden_ratio = 0x9E3779B9;
    if (atomicAdd(counts_, 0) >= most_rows()) return;
    auto at = static_cast<int>(__umulhi(static_cast<unsigned>(row) * golden_ratio, static_cast<unsigned>(cells_)));
    for (;; at = (at + 1) & (cells_ - 1)) {
      const NodeId found = atomicCAS(&table_[at].row, no_row, row);
      if (found == no_row) {
        reached_[atomicAdd(counts_, 1)] = at;
        table_[at].degree = job_.shares[row] != 0 ? static_cast<float>(job_.offsets[row + 1] - job_.offsets[row]) : 0;
      }
      if (found == no_row || found == row) break;
    }
    atomicAdd(&table_[at].residual, static_cast<Mass>(amount));
  }

  __device__ static float per_edge(const Cell& cell) {
    return cell.degree != 0 ? static_cast<float>(cell.residual) / cell.degree : 0;
  }

  __device__ MassTotals add_up(int rows) {
    MassTotals totals{0, 0, 0};
    for (int i = block_thread(); i < rows; i += query_threads) {
      const Cell cell = table_[reached_[i]];
      totals = totals + MassTotals{cell.pushed + cell.residual, cell.degree != 0 ? cell.residual : 0, per_edge(cell)};
    }
    if (block_thread() == 0) counts_[1] = 0;
    return reduce_block(totals);
  }

  // Lists the pushes of a round, takes their residuals, and returns their work.
  __device__ Index pick_rows(int rows, double threshold) {
    Index work = 0;
    for (int i = block_thread(); i < rows; i += query_threads) {
      Cell& cell = table_[reached_[i]];
      if (per_edge(cell) <= static_cast<float>(threshold)) continue;
      pushes_[atomicAdd(counts_ + 1, 1)] = {cell.row, cell.residual};
      work += (job_.offsets[cell.row + 1] - job_.offsets[cell.row]) * (cell.pushed == 0 ? PushJob::lookup_work : 1);
      cell.pushed += cell.residual;
      cell.residual = 0;
    }
    return reduce_block(work);
  }

  __device__ void push_picked() {
    const int count = counts_[1];
    for (int i = block_thread() / warp_lanes; i < count; i += query_threads / warp_lanes) {
      const Push push = pushes_[i];
      const Index row = push.row;
      const double each = static_cast<double>(push.amount) * job_.damping * job_.shares[row];
      for (Index edge = job_.offsets[row] + block_thread() % warp_lanes; edge < job_.offsets[row + 1];
           edge += warp_lanes)
        add(job_.targets[edge], job_.probabilities != nullptr ? each * job_.probabilities[edge] : each);
    }
  }

  // Each place is the best of the rows that are worse than the place before.
  __device__ void write_best(Index query, int rows, double mass) {
    Candidate last{~Mass{0}, 0};
    Index place = 0;
    for (; place < job_.answers.places() && last.mass > 0; ++place) {
      Candidate best{0, most_nodes};
      for (int i = block_thread(); i < rows; i += query_threads) {
        const Cell cell = table_[reached_[i]];
        const Candidate candidate{cell.pushed + cell.residual, job_.node_of_row[cell.row]};
        if (candidate < last) best = best + candidate;
      }
      last = reduce_block(best);
      if (block_thread() == 0)
        job_.answers.write(query, place, static_cast<NodeId>(last.node), static_cast<double>(last.mass) / mass);
    }
    for (place += block_thread(); place < job_.answers.places(); place += query_threads)
      job_.answers.write(query, place, no_row, 0);
  }

  const PushJob& job_;
  int cells_;
  Cell* table_;
  int* reached_;
  Push* pushes_;
  int* counts_;
  /// The fixed-point mass of the seeds. All that can reach rows then stays under 2^62.
  double unit_;
};

__global__ void __launch_bounds__(query_threads, 2)
    push_rows(const __grid_constant__ PushJob job, const Tables tables, const Index* queries, Index count,
              PushOutcome* outcomes) {
  __shared__ int counts[2];
  BlockPusher pusher(job, tables, counts);
  for (Index i = blockIdx.x; i < count; i += gridDim.x) {
    const PushOutcome outcome = pusher.answer(queries[i]);
    if (block_thread() == 0) outcomes[i] = outcome;
    __syncthreads();
  }
}

}  // namespace

// Most queries fit in a small table. Those that do not are run again, with tables eight times as large.
void push_queries(Cuda cuda, const PushJob& job, Index queries, PushOutcome* outcomes) {
  constexpr int fewest_cells = 1 << 13;
  constexpr int most_cells = 1 << 22;  // In all the blocks' tables together, which then take 143 MB.
  constexpr int blocks_per_multiprocessor = 2;
  std::vector<Index> pending(queries);
  std::iota(pending.begin(), pending.end(), 0);
  for (int cells = fewest_cells; cells <= most_cells && !pending.empty(); cells *= 8) {
    const Index count = std::ssize(pending);
    const Index blocks =
        std::min<Index>({count, most_cells / cells, Index{blocks_per_multiprocessor} * cuda.multiprocessors});
    Scratch::Frame frame(cuda.scratch);
    const Tables tables{.cells = cells,
                        .table = frame.take<Cell>(blocks * cells),
                        .reached = frame.take<int>(blocks * cells / 2),
                        .pushes = frame.take<Push>(blocks * cells / 2)};
    auto* listed = frame.take<Index>(count);
    auto* found = frame.take<PushOutcome>(count);
    copy_values(cuda, pending.data(), listed, count);
    launch(cuda.stream, {static_cast<unsigned>(blocks), query_threads}, push_rows, job, tables, listed, count, found);
    std::vector<PushOutcome> on_host(count);
    copy_values(cuda, found, on_host.data(), count);
    wait(cuda);
    for (Index i = 0; i < count; ++i) outcomes[pending[i]] = on_host[i];
    std::erase_if(pending, [&](Index query) { return outcomes[query].status != PushOutcome::out_of_room; });
  }
}

}  // namespace incerta::inline graph

namespace incerta {

template void for_each_index(Cuda, Index, const WriteAnswer&, Index);

}  // namespace incerta
