// A thread takes one member of eight sets, so each link that it reads serves all eight. A warp's links are neighbours,
// and its memberships are the same for every lane.

#include "kernels/core/cuda/for_each.cuh"
#include "kernels/rules/compose.hpp"

namespace incerta {
namespace {

struct ComposeMember {
  static constexpr int sets = 8;
  Composition job;

  __device__ void operator()(Index at) const {
    const Index member = at % job.result.shape[1];
    const Index first = at / job.result.shape[1] * sets;
    const Index last = job.result.shape[0] - 1;
    double best[sets] = {};
    for (Index j = 0; j < job.n; ++j) {
      const double link = job.relation[j * job.result.shape[1] + member];
#pragma unroll
      for (int s = 0; s < sets; ++s) {
        const double membership = job.sets[smaller(first + s, last) * job.n + j];
        best[s] = larger(best[s], job.multiplies ? link * membership : smaller(link, membership));
      }
    }
#pragma unroll
    for (int s = 0; s < sets; ++s) {
      if (first + s <= last) store_real(job.result, best[s], first + s, member);
    }
  }
};

}  // namespace

template void for_each_index(Cuda, Index, const CopyMemberships&, Index);

}  // namespace incerta

namespace incerta::inline rules {

void compose_sets(Cuda cuda, const Composition& job) {
  for_each_index(cuda, ceil_div(job.result.shape[0], ComposeMember::sets) * job.result.shape[1], ComposeMember{job});
}

}  // namespace incerta::inline rules
