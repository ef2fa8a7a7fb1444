#include "kernels/graph/graph.hpp"

#include "kernels/core/cuda/for_each.cuh"
#include "kernels/core/cuda/reduce.cuh"

namespace incerta {

template void reduce_indices(Cuda, Index, const CountCoreRows&, CoreRows*);
template void for_each_index(Cuda, Index, const FindBand&, Index);
template void for_each_index(Cuda, Index, const FindChunkRow&, Index);
template void for_each_index(Cuda, Index, const CheckRow&, Index);
template void for_each_index(Cuda, Index, const CheckSource&, Index);
template void for_each_index(Cuda, Index, const CheckProbability&, Index);

}  // namespace incerta
