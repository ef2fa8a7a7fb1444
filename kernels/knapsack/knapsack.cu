#include "kernels/knapsack/knapsack.hpp"

#include "kernels/core/cuda/for_each.cuh"

namespace incerta {

template void for_each_index(Cuda, Index, const RepairPacking&, Index);
template void for_each_index(Cuda, Index, const ScorePacking&, Index);

}  // namespace incerta
