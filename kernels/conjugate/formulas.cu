// The area's steps that are one formula per element.

#include "kernels/conjugate/draws.hpp"
#include "kernels/core/cuda/for_each.cuh"

namespace incerta {

template void for_each_index(Cuda, Index, const DrawChances&, Index);
template void for_each_index(Cuda, Index, const DrawLine&, Index);
template void for_each_index(Cuda, Index, const PredictLine&, Index);

}  // namespace incerta
