#pragma once

// Checks of shapes, types and options, which need no pass over the data. Each throws an Error that names the argument.

#include <concepts>
#include <span>
#include <string_view>

#include "incerta/context.hpp"
#include "incerta/view.hpp"
#include "kernels/core/element.hpp"

namespace incerta {

/// `complaint` is the library's own text, in which [[option]] is a setting.
void require(bool holds, std::string_view complaint);
/// Refuses NaN too.
void require_between(std::string_view name, double value, double least, double greatest);
void require_between(std::string_view name, std::integral auto value, Index least, Index greatest) {
  require_between(name, static_cast<double>(value), static_cast<double>(least), static_cast<double>(greatest));
}
void require_device(const Context& ctx, std::string_view name, Device device);
void require_shape(std::string_view name, std::span<const Index> shape, std::span<const Index> expected);

enum class Holds { reals, integers, results, indices };
void require_type(std::string_view name, Type type, Holds kind);
void require_memory(const Context& ctx, std::string_view name, const void* data, Device device, Owner owner,
                    std::span<const Index> shape);

template <class T, int Rank>
void require_view(const Context& ctx, std::string_view name, const View<T, Rank>& values, const Shape<Rank>& shape) {
  require_shape(name, values.shape.along, shape.along);
  require_memory(ctx, name, values.data, values.device, values.owner, shape.along);
}

template <int Rank>
void require_input(const Context& ctx, std::string_view name, const Input<Rank>& values, const Shape<Rank>& shape,
                   Holds kind = Holds::reals) {
  require_shape(name, values.shape.along, shape.along);
  require_memory(ctx, name, values.data, values.device, values.owner, shape.along);
  require_type(name, values.type, kind);
}

/// Whether a view is the default one. That of an empty vector also has no memory, but it has strides.
template <class Byte, int Rank>
bool is_left_out(const AnyView<Byte, Rank>& values) {
  return !values.given() && values.size() == 0 && values.strides == Shape<Rank>{};
}

template <int Rank>
void require_optional_input(const Context& ctx, std::string_view name, const Input<Rank>& values,
                            const Shape<Rank>& shape) {
  if (!is_left_out(values)) require_input(ctx, name, values, shape);
}

/// Accepts an input of either integers or reals.
inline void require_numbers(const Context& ctx, std::string_view name, const Input<1>& values, Index count) {
  require_input(ctx, name, values, {count}, is_integer(values.type) ? Holds::integers : Holds::reals);
}

template <int Rank>
void require_result(const Context& ctx, std::string_view name, const Output<Rank>& output, const Shape<Rank>& shape,
                    Holds kind = Holds::results) {
  require_input(ctx, name, Input<Rank>(output.data, output.type, output), shape, kind);
}

/// As `require_result`, but accepts an output that was left out.
template <int Rank>
void require_output(const Context& ctx, std::string_view name, const Output<Rank>& output, const Shape<Rank>& shape,
                    Holds kind = Holds::results) {
  if (!is_left_out(output)) require_result(ctx, name, output, shape, kind);
}

}  // namespace incerta
