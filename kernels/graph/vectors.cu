#include "kernels/graph/vectors.hpp"

#include "kernels/core/cuda/for_each.cuh"
#include "kernels/core/cuda/reduce.cuh"
#include "kernels/graph/extrapolate.hpp"

namespace incerta {

constexpr int many = vectors_per_pass;

template void reduce_indices(Cuda, Index, const PlaceWeights<1>&, Each<double, 1>*);
template void reduce_indices(Cuda, Index, const PlaceWeights<many>&, Each<double, many>*);
template void for_each_index(Cuda, Index, const DivideWeights<1>&, Index);
template void for_each_index(Cuda, Index, const DivideWeights<many>&, Index);
template void for_each_index(Cuda, Index, const WriteRanks&, Index);
template void for_each_index(Cuda, Index, const PackOutflows<float>&, Index);
template void for_each_index(Cuda, Index, const PackOutflows<double>&, Index);

template void reduce_indices(Cuda, Index, const StartRanks<float, 1>&, Each<SweepTotals, 1>*);
template void reduce_indices(Cuda, Index, const StartRanks<double, 1>&, Each<SweepTotals, 1>*);
template void reduce_indices(Cuda, Index, const StartRanks<float, many>&, Each<SweepTotals, many>*);
template void reduce_indices(Cuda, Index, const StartRanks<double, many>&, Each<SweepTotals, many>*);

template void reduce_indices(Cuda, Index, const MultiplyMoves&, MoveProducts*);
template void reduce_indices(Cuda, Index, const MixIterates<float, 1>&, Each<SweepTotals, 1>*);
template void reduce_indices(Cuda, Index, const MixIterates<double, 1>&, Each<SweepTotals, 1>*);
template void reduce_indices(Cuda, Index, const MixIterates<float, many>&, Each<SweepTotals, many>*);
template void reduce_indices(Cuda, Index, const MixIterates<double, many>&, Each<SweepTotals, many>*);

}  // namespace incerta
