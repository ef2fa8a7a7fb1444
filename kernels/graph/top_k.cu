// One stable radix sort of all the scores.

#include "kernels/graph/top_k.hpp"

#include "kernels/core/cuda/for_each.cuh"
#include "kernels/core/sort_scan.hpp"

namespace incerta::inline graph {
namespace {

struct KeyByScore {
  Input<1> scores;
  std::uint64_t* keys;

  __device__ void operator()(Index i) const { keys[i] = best_first_key(load_real(scores, i)); }
};

struct WriteTopK {
  TopKJob job;
  const Index* order;

  __device__ void operator()(Index place) const { job.write(place, order[place]); }
};

}  // namespace

void find_top_k(Cuda cuda, const TopKJob& job) {
  const Index count = job.scores.size();
  Scratch::Frame frame(cuda.scratch);
  auto* keys = frame.take<std::uint64_t>(count);
  auto* order = frame.take<Index>(count);
  for_each_index(cuda, count, KeyByScore{job.scores, keys});
  sort_with_order(cuda, keys, order, count);
  for_each_index(cuda, job.positions.size(), WriteTopK{job, order});
}

}  // namespace incerta::inline graph
