// A thread takes a walker at a time, with its lanes along the dimensions. A step is about ten passes over vectors
// that stay in the first-level cache.

#include "kernels/sampling/walkers.hpp"

#include "kernels/core/team.hpp"
#include "kernels/sampling/transition.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sampling/walkers.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace incerta::HWY_NAMESPACE::inline sampling {

// Not HWY_INLINE: GCC would then leave some of its callees out of the flattening, and on the baseline target.
template <class Real>
bool step_each(const Walkers<Real>& walkers) {
  bool any_moving = false;
  for (Index row = 0; row < walkers.count; ++row) {
    const bool moving = Transition<Real, SingleThread>({}, walkers, row, walkers.states[row]).step();
    walkers.moving[row] = moving ? 1 : 0;
    any_moving = any_moving || moving;
  }
  return any_moving;
}

INCERTA_FLATTEN bool step_floats(const Walkers<float>& walkers) { return step_each(walkers); }
INCERTA_FLATTEN bool step_doubles(const Walkers<double>& walkers) { return step_each(walkers); }

}  // namespace incerta::HWY_NAMESPACE::inline sampling
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace incerta::inline sampling {

HWY_EXPORT(step_floats);
HWY_EXPORT(step_doubles);

template <>
bool step_walkers(Cpu /*cpu*/, const Walkers<float>& walkers) {
  return HWY_DYNAMIC_DISPATCH(step_floats)(walkers);
}
template <>
bool step_walkers(Cpu /*cpu*/, const Walkers<double>& walkers) {
  return HWY_DYNAMIC_DISPATCH(step_doubles)(walkers);
}

}  // namespace incerta::inline sampling
#endif
