#include "incerta/error.hpp"

#include <utility>

namespace incerta {
namespace {

std::string with_place(std::string message, const std::vector<Coordinate>& place) {
  const char* separator = " at ";
  for (const auto& [axis, index] : place) {
    message += std::exchange(separator, ", ") + axis + " " + std::to_string(index);
  }
  return message;
}

}  // namespace

Error::Error(ErrorCode code, std::string cause, std::vector<Coordinate> place)
    : std::runtime_error(with_place(cause, place)), code_(code), cause_(std::move(cause)), place_(std::move(place)) {}

Error Error::shifted(std::string_view axis, std::int64_t offset) const {
  std::vector<Coordinate> moved = place_;
  for (Coordinate& coordinate : moved) {
    if (coordinate.axis == axis) coordinate.index += offset;
  }
  return {code_, cause_, std::move(moved)};
}

}  // namespace incerta
