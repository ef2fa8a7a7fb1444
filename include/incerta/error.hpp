#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "incerta/attributes.hpp"

namespace incerta {

enum class ErrorCode {
  invalid_argument,  ///< A shape, type or option is wrong.
  invalid_data,      ///< A value in an array is wrong; `Error::place` says which.
  wrong_device,      ///< A view does not live where the context computes.
  out_of_memory,
  unavailable,  ///< There is no such device, or a library that it needs is missing.
  device_failure,
};

/// A position along one named axis, counted from 0: {"draw", 3}.
struct Coordinate {
  std::string axis;
  std::int64_t index = 0;
};

/// The only exception that the library throws. After any code but `device_failure` the context is still usable.
class INCERTA_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, std::string cause, std::vector<Coordinate> place = {});

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }
  /// The message without the place.
  [[nodiscard]] const std::string& cause() const noexcept { return cause_; }
  [[nodiscard]] const std::vector<Coordinate>& place() const noexcept { return place_; }

  /// The same error, placed in a larger array of which the call saw the part from `offset` along `axis`.
  [[nodiscard]] Error shifted(std::string_view axis, std::int64_t offset) const;

 private:
  ErrorCode code_;
  std::string cause_;
  std::vector<Coordinate> place_;
};

}  // namespace incerta
