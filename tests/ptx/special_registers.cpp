#include "tests/ptx/special_registers.hpp"

#include <map>

#include "tests/ptx/warp.hpp"

namespace ptx {
namespace {

template <auto Value>
void per_lane(const Warp& warp, Lanes<std::uint32_t>& values) {
  for (int lane = 0; lane < warp_size; ++lane) values[lane] = Value(warp.grid->launch, warp.first_thread + lane);
}

template <auto Value>
void per_warp(const Warp& warp, Lanes<std::uint32_t>& values) {
  values.fill(static_cast<std::uint32_t>(Value(warp)));
}

template <int Axis>
unsigned extent(dim3 size) {
  return std::array{size.x, size.y, size.z}[Axis];
}

template <int Axis, class Number>
Number coordinate(Number number, dim3 size) {
  if (Axis > 0) number /= size.x;
  if (Axis > 1) number /= size.y;
  return number < extent<Axis>(size) ? number : number % extent<Axis>(size);
}

template <int Axis>
unsigned thread_index(const Launch& launch, unsigned thread) {
  return coordinate<Axis>(thread, launch.threads);
}
template <int Axis>
std::uint64_t block_index(const Warp& warp) {
  return coordinate<Axis>(warp.block->number, warp.grid->launch.blocks);
}
template <int Axis>
unsigned block_size(const Warp& warp) {
  return extent<Axis>(warp.grid->launch.threads);
}
template <int Axis>
unsigned grid_size(const Warp& warp) {
  return extent<Axis>(warp.grid->launch.blocks);
}

unsigned lane_of(const Launch& /*launch*/, unsigned thread) { return thread % warp_size; }

template <bool Below, bool Own, bool Above>
Mask lane_mask(const Launch& /*launch*/, unsigned thread) {
  const Mask own = lane_bit[thread % warp_size];
  return (Below ? own - 1 : 0) | (Own ? own : 0) | (Above ? ~(own | (own - 1)) : 0);
}

}  // namespace

SpecialValue find_special_register(std::string_view name) {
  static const std::map<std::string_view, SpecialValue> known{
      {"%tid.x", per_lane<thread_index<0>>},
      {"%tid.y", per_lane<thread_index<1>>},
      {"%tid.z", per_lane<thread_index<2>>},
      {"%ntid.x", per_warp<block_size<0>>},
      {"%ntid.y", per_warp<block_size<1>>},
      {"%ntid.z", per_warp<block_size<2>>},
      {"%ctaid.x", per_warp<block_index<0>>},
      {"%ctaid.y", per_warp<block_index<1>>},
      {"%ctaid.z", per_warp<block_index<2>>},
      {"%nctaid.x", per_warp<grid_size<0>>},
      {"%nctaid.y", per_warp<grid_size<1>>},
      {"%nctaid.z", per_warp<grid_size<2>>},
      {"%laneid", per_lane<lane_of>},
      {"%lanemask_eq", per_lane<lane_mask<false, true, false>>},
      {"%lanemask_lt", per_lane<lane_mask<true, false, false>>},
      {"%lanemask_le", per_lane<lane_mask<true, true, false>>},
      {"%lanemask_gt", per_lane<lane_mask<false, false, true>>},
      {"%lanemask_ge", per_lane<lane_mask<false, true, true>>},
      {"%dynamic_smem_size", per_warp<[](const Warp& warp) { return warp.grid->launch.dynamic_shared_bytes; }>},
      // Cooperative groups find the grid's workspace in these two.
      {"%envreg1", per_warp<[](const Warp& warp) { return (warp.grid->workspace >> 32); }>},
      {"%envreg2", per_warp<[](const Warp& warp) { return warp.grid->workspace; }>},
  };
  const auto found = known.find(name);
  return found != known.end() ? found->second : nullptr;
}

}  // namespace ptx
