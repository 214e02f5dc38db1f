#pragma once

#include <array>

#include "tesseral/real_sht.hpp"

namespace tesseral::cli {

/// One of a transform's four operations.
struct Operation {
  const char* name;
  void (RealSHT::*run)(const ConstView&, const View&, const Execution&);
  bool to_grid;
  bool of_analysis;  ///< It is analysis, or its adjoint.
};

/// Each operation is followed by its adjoint.
inline constexpr std::array<Operation, 4> operations{{
    {"analysis", &RealSHT::analysis, false, true},
    {"adjoint_analysis", &RealSHT::adjoint_analysis, true, true},
    {"synthesis", &RealSHT::synthesis, true, false},
    {"adjoint_synthesis", &RealSHT::adjoint_synthesis, false, false},
}};

/// The relative error that the library promises on white noise.
inline double accuracy_bound(const RealSHT& sht) {
  if (sht.dtype() == DType::f32) return 1e-6;
  return sht.spectrum().truncation() <= 2047 ? 1e-12 : 1e-11;
}

/// Whether analysis undoes synthesis.
inline bool is_exact(const RealSHT& sht) {
  const Spectrum& spectrum = sht.spectrum();
  return spectrum.truncation() <= sht.grid().max_exact_degree() &&
         2 * std::min(spectrum.truncation(), spectrum.max_order()) < sht.grid().longest_ring();
}

}  // namespace tesseral::cli
