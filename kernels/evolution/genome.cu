#include "kernels/evolution/genome.hpp"

#include "kernels/core/cuda/for_each.cuh"

namespace incerta {

template void for_each_index(Cuda, Index, const DrawGenes<Word>&, Index);
template void for_each_index(Cuda, Index, const DrawGenes<float>&, Index);
template void for_each_index(Cuda, Index, const DrawGenes<double>&, Index);
template void for_each_index(Cuda, Index, const DrawGenes<std::int32_t>&, Index);
template void for_each_index(Cuda, Index, const AdoptGenes<Word>&, Index);
template void for_each_index(Cuda, Index, const AdoptGenes<float>&, Index);
template void for_each_index(Cuda, Index, const AdoptGenes<double>&, Index);
template void for_each_index(Cuda, Index, const AdoptGenes<std::int32_t>&, Index);
template void for_each_index(Cuda, Index, const AdoptGenes<Item>&, Index);

}  // namespace incerta
