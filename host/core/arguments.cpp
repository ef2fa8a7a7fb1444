#include "host/core/arguments.hpp"

#include <algorithm>
#include <sstream>
#include <utility>

namespace incerta {
namespace {

template <class... Parts>
[[noreturn]] void refuse(ErrorCode code, const Parts&... parts) {
  std::ostringstream message;
  message.precision(12);
  (message << ... << parts);
  throw Error(code, message.str());
}

std::string spelled(std::span<const Index> shape) {
  std::string text = "[";
  const char* separator = "";
  for (const Index extent : shape) text += std::exchange(separator, ", ") + std::to_string(extent);
  return text + "]";
}

std::string spelled(Device device) {
  return device == host ? "the host" : "CUDA device " + std::to_string(static_cast<int>(device));
}

}  // namespace

void require(bool holds, std::string_view complaint) {
  if (!holds) refuse(ErrorCode::invalid_argument, complaint);
}

void require_between(std::string_view name, double value, double least, double greatest) {
  if (value >= least && value <= greatest) return;
  refuse(ErrorCode::invalid_argument, name, " is ", value, ", but must be from ", least, " to ", greatest);
}

void require_device(const Context& ctx, std::string_view name, Device device) {
  if (device == ctx.device()) return;
  refuse(ErrorCode::wrong_device, name, " is on ", spelled(device), ", but the context computes on ",
         spelled(ctx.device()));
}

void require_shape(std::string_view name, std::span<const Index> shape, std::span<const Index> expected) {
  if (std::ranges::equal(shape, expected)) return;
  refuse(ErrorCode::invalid_argument, name, " has shape ", spelled(shape), ", but must have ", spelled(expected));
}

void require_type(std::string_view name, Type type, Holds kind) {
  const bool integral = type == Type::int32 || type == Type::uint32 || type == Type::int64;
  if (kind == Holds::integers && !integral) refuse(ErrorCode::invalid_argument, name, " must hold integers");
  if (kind == Holds::reals && integral) refuse(ErrorCode::invalid_argument, name, " must hold floating-point numbers");
  if (kind == Holds::results && type != Type::float32 && type != Type::float64) {
    refuse(ErrorCode::invalid_argument, name, " must hold float or double");
  }
}

void require_memory(const Context& ctx, std::string_view name, const void* data, Device device,
                    std::span<const Index> shape) {
  const Index shortest = std::ranges::min(shape);
  if (shortest < 0) refuse(ErrorCode::invalid_argument, name, " has the negative shape ", spelled(shape));
  if (shortest == 0) return;
  if (data == nullptr) refuse(ErrorCode::invalid_argument, name, " is a null pointer");
  require_device(ctx, name, device);
}

}  // namespace incerta
