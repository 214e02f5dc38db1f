#pragma once

#include <complex>
#include <cstdint>
#include <type_traits>

#include "tesseral/export.h"
#include "tesseral/narrow_floats.hpp"

namespace tesseral {

/// An element type. c64 is a pair of f32, and c128 a pair of f64. Layers and collectives also take the narrow floats,
/// f16 and bf16.
enum class DType { f32 = 0, f64 = 1, c64 = 2, c128 = 3, i64 = 4, f16 = 5, bf16 = 6 };

/// The enumerator's name.
TESSERAL_API const char* name(DType dtype) noexcept;

/// Bytes in one element.
constexpr std::int64_t size_of(DType dtype) noexcept {
  switch (dtype) {
    case DType::f16:
    case DType::bf16:
      return 2;
    case DType::f32:
      return 4;
    case DType::c128:
      return 16;
    case DType::f64:
    case DType::c64:
    case DType::i64:
      break;
  }
  return 8;
}

/// c128 for f64, and c64 for the narrower floats.
constexpr DType complex_of(DType real) noexcept {
  return real == DType::f32 || size_of(real) == 2 ? DType::c64 : DType::c128;
}

/// The type of a complex number's parts. Any other type is its own.
constexpr DType real_of(DType dtype) noexcept {
  if (dtype == DType::c64) return DType::f32;
  return dtype == DType::c128 ? DType::f64 : dtype;
}

/// The dtype of float, double, their std::complex, Float16, BFloat16 or std::int64_t.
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
  } else if constexpr (std::is_same_v<Element, Float16>) {
    return DType::f16;
  } else if constexpr (std::is_same_v<Element, BFloat16>) {
    return DType::bf16;
  } else {
    static_assert(std::is_same_v<Element, std::int64_t>,
                  "use float, double, their std::complex, Float16, BFloat16 or std::int64_t");
    return DType::i64;
  }
}

}  // namespace tesseral
