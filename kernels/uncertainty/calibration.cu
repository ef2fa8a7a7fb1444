#include "kernels/uncertainty/calibration.hpp"

#include "kernels/core/for_each.cuh"

namespace incerta {

template void for_each_index(Cuda, Index, const ScorePoint&, Index);
template void for_each_index(Cuda, Index, const BinScores&, Index);

}  // namespace incerta
