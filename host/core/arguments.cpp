#include "host/core/arguments.hpp"

#include <algorithm>
#include <sstream>
#include <utility>

#include "incerta/array.hpp"

namespace incerta {
namespace {

// A name of one word is an option's or a parameter's own, and so is marked as a setting.
template <class... Parts>
[[noreturn]] void refuse(ErrorCode code, Reason reason, std::string_view name, const Parts&... parts) {
  std::ostringstream message;
  message.precision(12);
  const bool is_option = reason == Reason::out_of_range && name.find(' ') == std::string_view::npos;
  message << (is_option ? mark_settings("[[" + std::string(name) + "]]") : std::string(name));
  (message << ... << parts);
  throw Error(code, message.str(), {}, {reason, std::string(name)});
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
  if (!holds) throw Error(ErrorCode::invalid_argument, mark_settings(complaint));
}

void require_between(std::string_view name, double value, double least, double greatest) {
  if (value >= least && value <= greatest) return;
  refuse(ErrorCode::invalid_argument, Reason::out_of_range, name, " is ", value, ", but must be from ", least, " to ",
         greatest);
}

void require_device(const Context& ctx, std::string_view name, Device device) {
  if (device == ctx.device()) return;
  refuse(ErrorCode::wrong_device, Reason::other, name, " is on ", spelled(device), ", but the context computes on ",
         spelled(ctx.device()));
}

void require_shape(std::string_view name, std::span<const Index> shape, std::span<const Index> expected) {
  if (std::ranges::equal(shape, expected)) return;
  refuse(ErrorCode::invalid_argument, Reason::wrong_shape, name, " has shape ", spelled(shape), ", but must have ",
         spelled(expected));
}

void require_type(std::string_view name, Type type, Holds kind) {
  const bool integral = is_integer(type);
  if (kind == Holds::integers && !integral)
    refuse(ErrorCode::invalid_argument, Reason::wrong_type, name, " must hold integers");
  if (kind == Holds::reals && integral)
    refuse(ErrorCode::invalid_argument, Reason::wrong_type, name, " must hold floating-point numbers");
  if (kind == Holds::indices && type != Type::int32 && type != Type::int64)
    refuse(ErrorCode::invalid_argument, Reason::wrong_type, name, " must hold int32 or int64");
  if (kind == Holds::results && type != Type::float32 && type != Type::float64) {
    refuse(ErrorCode::invalid_argument, Reason::wrong_type, name, " must hold float or double");
  }
}

void require_memory(const Context& ctx, std::string_view name, const void* data, Device device, Owner owner,
                    std::span<const Index> shape) {
  const Index shortest = std::ranges::min(shape);
  if (shortest < 0)
    refuse(ErrorCode::invalid_argument, Reason::wrong_shape, name, " has the negative shape ", spelled(shape));
  if (shortest == 0) return;
  if (data == nullptr) refuse(ErrorCode::invalid_argument, Reason::bad_value, name, " is a null pointer");
  require_device(ctx, name, device);
  detail::require_owner(name, owner);
}

}  // namespace incerta
