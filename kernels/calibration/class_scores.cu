#include "kernels/calibration/class_scores.hpp"

#include "kernels/core/cuda/for_each.cuh"

namespace incerta {

template void for_each_index(Cuda, Index, const ScorePoint&, Index);
template void for_each_index(Cuda, Index, const BinScores&, Index);

}  // namespace incerta
