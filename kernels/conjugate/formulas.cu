// The area's steps that are one formula per element.

#include "kernels/conjugate/draws.hpp"
#include "kernels/core/cuda/for_each.cuh"

namespace incerta {

template void for_each_index(Cuda, Index, const DrawDirichlet&, Index);
template void for_each_index(Cuda, Index, const DrawRegression&, Index);
template void for_each_index(Cuda, Index, const PredictRegression&, Index);

}  // namespace incerta
