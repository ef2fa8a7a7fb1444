#pragma once

// For steps that are serial by nature, and so run on the host under either back end.

#include <vector>

#include "incerta/array.hpp"

namespace incerta {

/// The caller's view where the host can read it: in place on the CPU, and otherwise copied.
class OnHost {
 public:
  static OnHost integers(Context& ctx, const Input<1>& values);
  static OnHost reals(Context& ctx, const Input<2>& values);
  /// `integers` or `reals`, as the type of `values` says.
  static OnHost numbers(Context& ctx, const Input<1>& values);

  [[nodiscard]] const Input<2>& matrix() const { return values_; }
  /// The first row.
  [[nodiscard]] Input<1> vector() const {
    return {values_.data, values_.type, {{values_.shape[1]}, {values_.strides[1]}}};
  }

 private:
  Input<2> values_;
  std::vector<Index> integers_;
  std::vector<double> reals_;
};

/// Writes host values to the caller's view, and waits.
void write_output(Context& ctx, const std::vector<double>& values, const Output<1>& output);

}  // namespace incerta
