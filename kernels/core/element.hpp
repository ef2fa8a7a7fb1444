#pragma once

// Reads and writes single elements of views whose type is known only at run time.

#include <cmath>
#include <cstdint>
#include <cstring>

#include "incerta/view.hpp"

namespace incerta {

inline constexpr double not_a_number = NAN;
inline constexpr double infinity = INFINITY;
/// The greatest size of a value in a table, whose squares must sum without overflow.
inline constexpr double greatest_table_value = 1e100;

template <class To, class From>
INCERTA_HOST_DEVICE To bits_as(From value) {
  static_assert(sizeof(To) == sizeof(From));
  To result;
  std::memcpy(static_cast<void*>(&result), &value, sizeof result);
  return result;
}

/// The value as float, or as double if it is one.
INCERTA_HOST_DEVICE inline float widen(float value) { return value; }
INCERTA_HOST_DEVICE inline double widen(double value) { return value; }
INCERTA_HOST_DEVICE inline float widen(BFloat16 value) { return bits_as<float>(std::uint32_t{value.bits} << 16); }
INCERTA_HOST_DEVICE inline float widen(Float16 value) {
#ifdef __CUDA_ARCH__
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
#else
  const std::uint32_t magnitude = value.bits & 0x7FFFU;
  const std::uint32_t exponent_shift = magnitude >= 0x7C00U ? 255 - 31 : 127 - 15;
  const float size = magnitude < 0x400U ? static_cast<float>(magnitude) * 0x1p-24F
                                        : bits_as<float>((magnitude << 13) + (exponent_shift << 23));
  return (value.bits & 0x8000U) != 0 ? -size : size;
#endif
}

template <class T, class Byte, int Rank>
INCERTA_HOST_DEVICE const T* elements(const AnyView<Byte, Rank>& values) {
  return reinterpret_cast<const T*>(values.data);
}

template <int Rank, class... Indices>
INCERTA_HOST_DEVICE double load_real(const Input<Rank>& values, Indices... indices) {
  const Index at = values.offset(indices...);
  if (values.type == Type::float32) return elements<float>(values)[at];
  if (values.type == Type::float64) return elements<double>(values)[at];
  return values.type == Type::float16 ? widen(elements<Float16>(values)[at]) : widen(elements<BFloat16>(values)[at]);
}

/// A uint64 of 2^63 or more reads as negative.
INCERTA_HOST_DEVICE inline Index load_integer(const Input<1>& values, Index index) {
  const Index at = values.offset(index);
  if (values.type == Type::int32) return elements<std::int32_t>(values)[at];
  if (values.type == Type::uint32) return elements<std::uint32_t>(values)[at];
  if (values.type == Type::int64 || values.type == Type::uint64) return elements<std::int64_t>(values)[at];
  if (values.type == Type::uint8) return elements<std::uint8_t>(values)[at];
  if (values.type == Type::int8) return elements<std::int8_t>(values)[at];  // NOLINT(bugprone-signed-char-misuse)
  return values.type == Type::int16 ? Index{elements<std::int16_t>(values)[at]} : elements<std::uint16_t>(values)[at];
}

INCERTA_HOST_DEVICE inline bool is_integer(Type type) { return type > Type::float64; }

INCERTA_HOST_DEVICE inline double load_number(const Input<1>& values, Index index) {
  if (values.type == Type::uint64) return static_cast<double>(elements<std::uint64_t>(values)[values.offset(index)]);
  return is_integer(values.type) ? static_cast<double>(load_integer(values, index)) : load_real(values, index);
}

/// Does nothing if the output was left out.
template <int Rank, class... Indices>
INCERTA_HOST_DEVICE void store_real(const Output<Rank>& output, double value, Indices... indices) {
  if (!output.given()) return;
  const Index at = output.offset(indices...);
  if (output.type == Type::float64) {
    reinterpret_cast<double*>(output.data)[at] = value;
  } else {
    reinterpret_cast<float*>(output.data)[at] = static_cast<float>(value);
  }
}

/// Calls `function` with a value of the floating-point type that `type` names.
template <class Function>
void with_real_type(Type type, Function&& function) {
  switch (type) {
    case Type::float16: return function(Float16{});
    case Type::bfloat16: return function(BFloat16{});
    case Type::float32: return function(float{});
    default: return function(double{});
  }
}

/// A sum whose error does not grow with the number of terms (Kahan's).
template <class T>
struct Compensated {
  T value{};
  T excess{};

  INCERTA_HOST_DEVICE void add(T term) {
    const T corrected = term - excess;
    const T next = value + corrected;
    excess = (next - value) - corrected;
    value = next;
  }
};
using CompensatedSum = Compensated<double>;

}  // namespace incerta
