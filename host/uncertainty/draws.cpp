#include "incerta/draws.hpp"

#include <algorithm>
#include <atomic>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/uncertainty/draws.hpp"
#include "kernels/core/finite.hpp"

namespace incerta {

Draws::Draws(const void* data, Type type, std::span<const Index> shape, std::span<const Index> strides, Device device)
    : start_{static_cast<const std::byte*>(data)}, type_(type), device_(device), rank_(shape.size()) {
  require_between("the number of axes", shape.size(), 1, most_axes);
  require(strides.size() == shape.size(), "give one stride for each axis");
  std::ranges::copy(shape, shape_.along);
  std::ranges::copy(strides, strides_.along);
}

Draws Draws::separate(std::span<const Draws> buffers) {
  require(!buffers.empty(), "there are no draws");
  const Draws& first = buffers.front();
  require_between("the number of a draw's axes", first.rank_, 1, most_axes - 1);
  Draws draws;
  draws.type_ = first.type_;
  draws.device_ = first.device_;
  draws.rank_ = first.rank_ + 1;
  draws.shape_[0] = std::ssize(buffers);
  std::ranges::copy(first.shape(), draws.shape_.along + 1);
  std::ranges::copy(first.strides(), draws.strides_.along + 1);
  for (const Draws& buffer : buffers) {
    const std::string name = "draw " + std::to_string(draws.starts_.size());
    require_shape(name, buffer.shape(), first.shape());
    require(buffer.starts_.empty() && buffer.type_ == first.type_ && buffer.device_ == first.device_ &&
                buffer.strides_ == first.strides_,
            name + " must be one buffer, with the type, device and strides of the first");
    draws.starts_.push_back(buffer.start_);
  }
  return draws;
}

Draws Draws::slice(int axis, Index first, Index count) const {
  detail::require_slice(shape_, axis < std::ssize(shape()) ? axis : most_axes, {first, count});
  Draws part = *this;
  part.shape_[axis] = count;
  const Index bytes = first * strides_[axis] * size_of(type_);
  if (part.start_.data != nullptr) part.start_.data += bytes;
  for (Start& start : part.starts_) start.data += bytes;
  if (axis == 0 && !starts_.empty()) part.starts_.assign(starts_.begin() + first, starts_.begin() + first + count);
  return part;
}

}  // namespace incerta

namespace incerta::inline uncertainty {
namespace {

// Joins an axis to the last one if its elements follow on, and drops it if it has only one.
void add_point_axis(DrawArray& array, Index extent, Index stride) {
  require(!__builtin_mul_overflow(array.points, extent, &array.points), "there are 2^63 points or more");
  const int last = array.point_axes - 1;
  if (extent == 1) return;
  if (array.point_extents[last] == 1) array.point_strides[last] = stride;
  if (stride == array.point_extents[last] * array.point_strides[last]) {
    array.point_extents[last] *= extent;
    return;
  }
  array.point_extents[array.point_axes] = extent;
  array.point_strides[array.point_axes++] = stride;
}

void store_offsets(Context& ctx, Scratch::Frame& frame, const Draws& draws, DrawArray& array) {
  auto* offsets = frame.take<Index>(array.draws);
  array.draw_offsets = offsets;
  for (Index first = 0; first < array.draws; first += StoreDrawOffsets::capacity) {
    const Index count = std::min<Index>(StoreDrawOffsets::capacity, array.draws - first);
    StoreDrawOffsets store{.offsets = {}, .to = offsets + first};
    for (Index i = 0; i < count; ++i) {
      const auto address = [&](Index draw) { return reinterpret_cast<std::intptr_t>(draws.starts()[draw].data); };
      const Index bytes = address(first + i) - address(0);
      require(bytes % size_of(array.type) == 0, "a draw's buffer is not aligned to its type");
      store.offsets[i] = bytes / size_of(array.type);
      array.alignment |= store.offsets[i];
    }
    dispatch(ctx, [&](auto backend) { for_each_index(backend, count, store); });
  }
}

}  // namespace

bool is_left_out(const Draws& draws) {
  const auto is_zero = [](Index number) { return number == 0; };
  return draws.starts()[0].data == nullptr && std::ranges::all_of(draws.shape(), is_zero) &&
         std::ranges::all_of(draws.strides(), is_zero);
}

DrawArray checked_array(Context& ctx, Scratch::Frame& frame, std::string_view name, const Draws& draws,
                        std::optional<int> class_axis) {
  const std::span<const Index> shape = draws.shape();
  const auto rank = static_cast<int>(shape.size());
  if (rank < (class_axis ? 2 : 1))
    require(false, std::string(name) + " needs an axis of draws" + (class_axis ? ", and one of classes" : ""));
  for (const Draws::Start& start : draws.starts())
    require_memory(ctx, name, start.data, draws.device(), start.owner, shape);
  require_type(name, draws.type(), Holds::reals);

  DrawArray array{.data = draws.starts()[0].data,
                  .type = draws.type(),
                  .points = 1,
                  .draws = shape[0],
                  .draw_stride = draws.strides()[0]};
  array.point_extents[0] = 1;
  if (class_axis) {
    require_between("class_axis", *class_axis, 1 - rank, rank - 1);
    require(*class_axis != 0, "[[class_axis]] cannot be 0, which is the axis of the draws");
    if (*class_axis < 0) *class_axis += rank;
    array.classes = shape[*class_axis];
    array.class_stride = draws.strides()[*class_axis];
  }
  for (int axis = rank - 1; axis > 0; --axis) {
    if (axis != class_axis) add_point_axis(array, shape[axis], draws.strides()[axis]);
  }
  if (draws.starts().size() > 1) store_offsets(ctx, frame, draws, array);
  return array;
}

bool is_dense_and_finite(Cpu cpu, const DrawArray& array) {
  const Index size = array.points * array.classes;
  const std::span strides(array.point_strides.along, array.point_axes);
  if (array.draw_end() != size || array.class_stride < 0 || std::ranges::min(strides) < 0) return false;
  constexpr Index grain = 1 << 18;
  const Index pieces = ceil_div(size, grain);
  std::atomic<bool> is_finite = true;
  parallel_for(cpu, pieces * array.draws, [&](Index task, int /*worker*/) {
    const Range piece = piece_of(size, grain, task % pieces);
    const Index first = array.draw_offset(task / pieces) + piece.first;
    if (!all_finite(array.data + first * size_of(array.type), array.type, piece.count)) is_finite = false;
  });
  return is_finite;
}

void require_unread(std::initializer_list<Footprint> outputs, std::string_view name, const Draws& draws) {
  if (is_left_out(draws)) return;
  for (const Draws::Start& start : draws.starts())
    require_unread(outputs, {name, start.data, draws.type(), draws.shape(), draws.strides()});
}

}  // namespace incerta::inline uncertainty
