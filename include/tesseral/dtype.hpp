#pragma once

#include <complex>
#include <cstdint>
#include <type_traits>

#include "tesseral/export.h"

namespace tesseral {

/// An element type. c64 is a pair of f32, and c128 a pair of f64.
enum class DType { f32 = 0, f64 = 1, c64 = 2, c128 = 3, i64 = 4 };

TESSERAL_API const char* name(DType dtype) noexcept;

/// Bytes in one element.
constexpr std::int64_t size_of(DType dtype) noexcept {
  if (dtype == DType::f32) return 4;
  return dtype == DType::c128 ? 16 : 8;
}

/// c64 for f32, and c128 for f64.
constexpr DType complex_of(DType real) noexcept { return real == DType::f32 ? DType::c64 : DType::c128; }

template <class T>
constexpr DType dtype_of() noexcept {
  using Element = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Element, float>) {
    return DType::f32;
  } else if constexpr (std::is_same_v<Element, double>) {
    return DType::f64;
  } else if constexpr (std::is_same_v<Element, std::complex<float>>) {
    return DType::c64;
  } else if constexpr (std::is_same_v<Element, std::complex<double>>) {
    return DType::c128;
  } else {
    static_assert(std::is_same_v<Element, std::int64_t>, "use float, double, their std::complex, or std::int64_t");
    return DType::i64;
  }
}

}  // namespace tesseral
