#include "kernels/markov/extrapolate.hpp"

#include "kernels/core/reduce.cuh"

namespace incerta {

template void reduce_indices(Cuda, Index, const MultiplyMoves&, MoveProducts*);
template void reduce_indices(Cuda, Index, const MixIterates<float>&, SweepTotals*);
template void reduce_indices(Cuda, Index, const MixIterates<double>&, SweepTotals*);

}  // namespace incerta
