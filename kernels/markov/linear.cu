#include "kernels/markov/linear.hpp"

#include "kernels/core/cuda/for_each.cuh"
#include "kernels/core/cuda/reduce.cuh"

namespace incerta {

template void reduce_indices(Cuda, Index, const LinearCombination&, PerVector<double, 2>*);
template void for_each_index(Cuda, Index, const DivideRows&, Index);
template void for_each_index(Cuda, Index, const CheckDistribution&, Index);

}  // namespace incerta
