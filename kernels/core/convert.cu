#include "kernels/core/convert.hpp"

#include "kernels/core/cuda/for_each.cuh"

namespace incerta {

template void for_each_index(Cuda, Index, const LoadIntegers&, Index);
template void for_each_index(Cuda, Index, const LoadReals&, Index);
template void for_each_index(Cuda, Index, const StoreReals&, Index);

}  // namespace incerta
