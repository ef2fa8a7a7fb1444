#include "host/core/overlap.hpp"

#include <algorithm>
#include <cstdlib>
#include <string>

namespace incerta {
namespace {

bool is_empty(const Footprint& view) { return view.data == nullptr || std::ranges::min(view.shape) <= 0; }

// The addresses that a view covers if those a multiple of `period` apart count as one. A period of 0 joins none.
Range bytes_covered(const Footprint& view, Index period) {
  Range bytes{reinterpret_cast<std::intptr_t>(view.data), view.element_bytes};
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    const Index step = view.strides[axis] * view.element_bytes;
    if (period != 0 && step % period == 0) continue;
    bytes.first += std::min<Index>(0, step * (view.shape[axis] - 1));
    bytes.count += std::abs(step) * (view.shape[axis] - 1);
  }
  return bytes;
}

// Whether the two take different parts of each period of one of the first's axes.
bool interleaves(const Footprint& a, const Footprint& b) {
  return std::ranges::any_of(a.strides, [&](Index stride) {
    const Index period = std::abs(stride) * a.element_bytes;
    if (period == 0) return false;
    const Range first = bytes_covered(a, period);
    const Range second = bytes_covered(b, period);
    const Index gap = ((second.first - first.first) % period + period) % period;
    return first.count <= gap && gap + second.count <= period;
  });
}

bool overlap(const Footprint& a, const Footprint& b) {
  if (is_empty(a) || is_empty(b)) return false;
  const Range first = bytes_covered(a, 0);
  const Range second = bytes_covered(b, 0);
  return first.first < second.end() && second.first < first.end() && !interleaves(a, b) && !interleaves(b, a);
}

// Whether some axis steps by less than the axes of shorter steps cover.
bool overlaps_itself(const Footprint& view) {
  if (is_empty(view)) return false;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    Index covered = 1;
    for (std::size_t other = 0; other < view.shape.size(); ++other) {
      const Index step = std::abs(view.strides[other]);
      if (other != axis && step <= std::abs(view.strides[axis])) covered += step * (view.shape[other] - 1);
    }
    if (view.shape[axis] > 1 && std::abs(view.strides[axis]) < covered) return true;
  }
  return false;
}

[[noreturn]] void refuse_overlap(const Footprint& output, std::string_view other) {
  throw Error(ErrorCode::invalid_argument, std::string(output.name) + " overlaps " + std::string(other) + " in memory",
              {}, {Reason::bad_value, std::string(output.name)});
}

}  // namespace

void require_unread(std::initializer_list<Footprint> outputs, const Footprint& input) {
  for (const Footprint& output : outputs) {
    if (overlap(output, input)) refuse_overlap(output, input.name);
  }
}

void require_apart(std::initializer_list<Footprint> outputs, std::initializer_list<Footprint> inputs) {
  for (const Footprint& output : outputs) {
    if (is_empty(output)) continue;
    if (overlaps_itself(output)) refuse_overlap(output, "itself");
    for (const Footprint& earlier : std::span(outputs.begin(), &output)) require_unread({output}, earlier);
  }
  for (const Footprint& input : inputs) require_unread(outputs, input);
}

}  // namespace incerta
