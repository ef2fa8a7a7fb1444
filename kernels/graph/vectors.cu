#include "kernels/graph/vectors.hpp"

#include "kernels/core/cuda/for_each.cuh"
#include "kernels/core/cuda/reduce.cuh"
#include "kernels/graph/anderson.hpp"

namespace incerta {

constexpr int many = vectors_per_pass;

template void reduce_indices(Cuda, Index, const PlaceWeights<1>&, PerVector<double, 1>*);
template void reduce_indices(Cuda, Index, const PlaceWeights<many>&, PerVector<double, many>*);
template void for_each_index(Cuda, Index, const NormalizeVectors<1>&, Index);
template void for_each_index(Cuda, Index, const NormalizeVectors<many>&, Index);
template void for_each_index(Cuda, Index, const WriteRanks&, Index);
template void for_each_index(Cuda, Index, const PackOutflows<float>&, Index);
template void for_each_index(Cuda, Index, const PackOutflows<double>&, Index);

template void reduce_indices(Cuda, Index, const StartRanks<float, 1>&, PerVector<SweepTotals, 1>*);
template void reduce_indices(Cuda, Index, const StartRanks<double, 1>&, PerVector<SweepTotals, 1>*);
template void reduce_indices(Cuda, Index, const StartRanks<float, many>&, PerVector<SweepTotals, many>*);
template void reduce_indices(Cuda, Index, const StartRanks<double, many>&, PerVector<SweepTotals, many>*);

template void reduce_indices(Cuda, Index, const GramTerms&, ResidualGram*);
template void reduce_indices(Cuda, Index, const MixSteps<float, 1>&, PerVector<SweepTotals, 1>*);
template void reduce_indices(Cuda, Index, const MixSteps<double, 1>&, PerVector<SweepTotals, 1>*);
template void reduce_indices(Cuda, Index, const MixSteps<float, many>&, PerVector<SweepTotals, many>*);
template void reduce_indices(Cuda, Index, const MixSteps<double, many>&, PerVector<SweepTotals, many>*);

}  // namespace incerta
