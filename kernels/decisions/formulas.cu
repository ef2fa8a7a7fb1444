// The area's steps that are one formula per element, or a sum of them.

#include "kernels/core/for_each.cuh"
#include "kernels/core/reduce.cuh"
#include "kernels/decisions/classes.hpp"
#include "kernels/decisions/conformal.hpp"
#include "kernels/decisions/novelty.hpp"

namespace incerta {

template void for_each_index(Cuda, Index, const Normalise&, Index);
template void for_each_index(Cuda, Index, const ChooseAction&, Index);
template void for_each_index(Cuda, Index, const MeanRegret&, Index);
template void reduce_indices(Cuda, Index, const SlopesOfPoint&, NllSlopes*);
template void for_each_index(Cuda, Index, const LabelStrangeness&, Index);
template void for_each_index(Cuda, Index, const MarkMembers&, Index);
template void for_each_index(Cuda, Index, const StandardDistances&, Index);
template void reduce_indices(Cuda, Index, const ContenderAt&, Contender*);
template void for_each_index(Cuda, Index, const RecordPick&, Index);

}  // namespace incerta
