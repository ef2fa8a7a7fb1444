#pragma once

// Refuses results that would be written over one another, or over an input.

#include <initializer_list>
#include <span>
#include <string_view>

#include "incerta/view.hpp"

namespace incerta {

/// The memory of an argument, whose view must outlast this.
struct Footprint {
  std::string_view name;
  const std::byte* data;
  Index element_bytes;
  std::span<const Index> shape;
  std::span<const Index> strides;

  Footprint(std::string_view argument, const std::byte* first, Type type, std::span<const Index> extents,
            std::span<const Index> steps)
      : name(argument), data(first), element_bytes(size_of(type)), shape(extents), strides(steps) {}
  template <class Byte, int Rank>
  Footprint(std::string_view argument, const AnyView<Byte, Rank>& values)
      : Footprint(argument, values.data, values.type, values.shape.along, values.strides.along) {}
  template <class T, int Rank>
  Footprint(std::string_view argument, const View<T, Rank>& values)
      : Footprint(argument, reinterpret_cast<const std::byte*>(values.data), type_of<T>(), values.shape.along,
                  values.strides.along) {}
};

/// Throws unless each element of the `outputs` has memory of its own. Views may interleave, as a table's columns do.
void require_apart(std::initializer_list<Footprint> outputs, std::initializer_list<Footprint> inputs = {});

void require_unread(std::initializer_list<Footprint> outputs, const Footprint& input);

}  // namespace incerta
