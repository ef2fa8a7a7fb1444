#include "kernels/evolution/genome.hpp"

#include "kernels/core/cuda/for_each.cuh"

namespace incerta {

template void for_each_index(Cuda, Index, const DrawGenes<Word>&, Index);
template void for_each_index(Cuda, Index, const DrawGenes<float>&, Index);
template void for_each_index(Cuda, Index, const DrawGenes<double>&, Index);
template void for_each_index(Cuda, Index, const DrawGenes<std::int32_t>&, Index);
template void for_each_index(Cuda, Index, const CopyCheckedGenes<Word>&, Index);
template void for_each_index(Cuda, Index, const CopyCheckedGenes<float>&, Index);
template void for_each_index(Cuda, Index, const CopyCheckedGenes<double>&, Index);
template void for_each_index(Cuda, Index, const CopyCheckedGenes<std::int32_t>&, Index);
template void for_each_index(Cuda, Index, const CopyCheckedGenes<Item>&, Index);

}  // namespace incerta
