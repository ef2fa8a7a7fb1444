// A thread takes a genome. The covariance's rows, which all threads read, stay in cache.

#include "kernels/core/cuda/for_each.cuh"
#include "kernels/portfolio/portfolio.hpp"

namespace incerta {

template void for_each_index(Cuda, Index, const RepairHoldings&, Index);
template void for_each_index(Cuda, Index, const ScoreHoldings&, Index);

}  // namespace incerta
