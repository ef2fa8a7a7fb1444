#pragma once

#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <span>
#include <vector>

#include "incerta/attributes.hpp"
#include "incerta/view.hpp"

namespace incerta {

/// A view of a model's outputs with up to eight axes, of which the first counts the draws. Any `View`, `Array` or
/// `Input` converts to it. A default-constructed one means "not given".
class INCERTA_API Draws {
 public:
  static constexpr int most_axes = 8;

  /// Where one or all of the draws start.
  struct Start {
    const std::byte* data = nullptr;
    Owner owner = Owner::unknown;
  };

  Draws() = default;
  /// For a tensor whose number of axes is known only at run time. Strides count elements.
  Draws(const void* data, Type type, std::span<const Index> shape, std::span<const Index> strides,
        Device device = host);
  template <int Rank>
  Draws(const std::byte* data, Type type, const Layout<Rank>& layout)
      : Draws(data, type, layout.shape.along, layout.strides.along, layout.device) {
    start_.owner = layout.owner;
  }
  template <class Byte, int Rank>
  Draws(const AnyView<Byte, Rank>& values) : Draws(values.data, values.type, values) {}
  template <class T, int Rank>
  Draws(const View<T, Rank>& values) : Draws(Input<Rank>(values)) {}

  /// Draws that each have a buffer of their own, and so no axis of draws. All have one shape, type and set of strides.
  static Draws separate(std::span<const Draws> buffers);
  /// The same for a container of views or arrays, or a list of them in braces.
  template <class Buffers = std::initializer_list<Draws>>
  static Draws separate(const Buffers& buffers) {
    const std::vector<Draws> each(std::begin(buffers), std::end(buffers));
    return separate(std::span<const Draws>(each));
  }

  /// The `count` positions from `first` along `axis`. Throws if they are not all there.
  [[nodiscard]] Draws slice(int axis, Index first, Index count) const;

  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] std::span<const Index> shape() const { return {shape_.along, rank_}; }
  /// The first is 0 for separate buffers.
  [[nodiscard]] std::span<const Index> strides() const { return {strides_.along, rank_}; }
  /// One for each draw if they are separate, and otherwise one.
  [[nodiscard]] std::span<const Start> starts() const { return starts_.empty() ? std::span(&start_, 1) : starts_; }

 private:
  Start start_;
  std::vector<Start> starts_;
  Type type_ = Type::float32;
  Device device_ = host;
  std::size_t rank_ = 0;
  Shape<most_axes> shape_{};
  Shape<most_axes> strides_{};
};

}  // namespace incerta
