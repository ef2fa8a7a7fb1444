// The area's steps that are one formula per element.

#include "kernels/bayes/conjugate.hpp"
#include "kernels/bayes/interpret.hpp"
#include "kernels/core/for_each.cuh"

namespace incerta {

template void for_each_index(Cuda, Index, const DrawChances&, Index);
template void for_each_index(Cuda, Index, const DrawLine&, Index);
template void for_each_index(Cuda, Index, const PredictLine&, Index);
template void for_each_index(Cuda, Index, const ScaleInputs&, Index);
template void for_each_index(Cuda, Index, const Interpret&, Index);
template void for_each_index(Cuda, Index, const MeanLikelihood&, Index);

}  // namespace incerta
