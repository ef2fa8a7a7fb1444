#include "kernels/solvers/knapsack.hpp"

#include "kernels/core/for_each.cuh"

namespace incerta {

template void for_each_index(Cuda, Index, const RepairPacking&, Index);
template void for_each_index(Cuda, Index, const ValuePacking&, Index);

}  // namespace incerta
