#pragma once

#include <string>

#include "tesseral/dtype.hpp"
#include "tesseral/error.hpp"

// The one way from a DType to code for it. A type that the code was not written for is an error, and never passes for
// another.

namespace tesseral {

/// Calls `visit` with a value of the listed type that has this dtype.
template <class First, class... Rest, class Visit>
auto with_one_of(DType dtype, const Visit& visit) {
  if constexpr (sizeof...(Rest) > 0) {
    if (dtype != dtype_of<First>()) return with_one_of<Rest...>(dtype, visit);
  } else if (dtype != dtype_of<First>()) {
    throw Error(Status::dtype_mismatch, std::string("this operation does not compute in ") + name(dtype));
  }
  return visit(First{});
}

/// The two precisions of the transforms and of BLAS.
template <class Visit>
auto with_precision(DType dtype, const Visit& visit) {
  return with_one_of<float, double>(dtype, visit);
}

template <class Value>
Value by_precision(DType dtype, Value of_float, Value of_double) {
  return with_precision(dtype, [&]<class T>(T) { return std::is_same_v<T, float> ? of_float : of_double; });
}

/// The types of the layers.
template <class Visit>
auto with_float_type(DType dtype, const Visit& visit) {
  return with_one_of<float, double, Float16, BFloat16>(dtype, visit);
}

/// The type of any dtype's real numbers. Integers are unsigned, so that overflow wraps.
template <class Visit>
auto with_real_type(DType dtype, const Visit& visit) {
  return dtype == DType::i64 ? visit(std::uint64_t{}) : with_float_type(real_of(dtype), visit);
}

/// The type in which sums of T are taken.
template <class T>
using Accumulation = std::conditional_t<sizeof(T) == 2, float, T>;
constexpr DType accumulation_of(DType dtype) noexcept { return size_of(dtype) == 2 ? DType::f32 : dtype; }

}  // namespace tesseral
