#pragma once

// Per-element conversions between the caller's views, of any type and strides, and contiguous arrays.

#include "kernels/core/element.hpp"

namespace incerta {

struct LoadIntegers {
  Input<1> from;
  Index* to;

  INCERTA_HOST_DEVICE void operator()(Index i) const { to[i] = load_integer(from, i); }
};

struct LoadReals {
  Input<2> from;
  double* to;

  INCERTA_HOST_DEVICE void operator()(Index i) const { to[i] = load_real(from, i / from.shape[1], i % from.shape[1]); }
};

struct StoreReals {
  const double* from;
  Output<2> to;

  INCERTA_HOST_DEVICE void operator()(Index i) const { store_real(to, from[i], i / to.shape[1], i % to.shape[1]); }
};

template <class Byte>
AnyView<Byte, 2> as_one_row(const AnyView<Byte, 1>& values) {
  return {values.data, values.type, {{1, values.shape[0]}, {0, values.strides[0]}, values.device}};
}

}  // namespace incerta
