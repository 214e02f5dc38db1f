#pragma once

#include "math/resampling.hpp"
#include "runtime/blas.hpp"

namespace tesseral::cuda {

/// A profile is even or odd over the poles, and then even or odd over the equator.
inline constexpr Index profile_symmetries = 4;

/// The operator of math/resampling.hpp on one hemisphere, as [symmetry][pair out][pair in].
DeviceTable<double> resampling_matrices(const Resampling& resampling, Index pairs, Blas blas);

}  // namespace tesseral::cuda
