// The area's steps that are one formula per element.

#include "kernels/core/cuda/for_each.cuh"
#include "kernels/networks/predictive.hpp"

namespace incerta {

template void for_each_index(Cuda, Index, const ScaleInputs&, Index);
template void for_each_index(Cuda, Index, const DecodeOutputs&, Index);
template void for_each_index(Cuda, Index, const MeanLikelihood&, Index);

}  // namespace incerta
