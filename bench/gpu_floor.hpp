#pragma once

#include <cmath>
#include <numbers>

#include "tesseral/tesseral.hpp"

namespace tesseral::bench {

/// The bytes that three fused kernels must move for one direction of a serial transform: each number once, and the
/// table once. It shares no code with the library.
struct GpuFloor {
  GpuFloor(const Grid& grid, const Spectrum& spectrum, DType dtype, Index series, bool is_analysis) {
    const auto top = static_cast<double>(spectrum.truncation());
    const auto size = static_cast<double>(size_of(dtype));
    const Index orders = std::min(spectrum.truncation(), spectrum.max_order()) + 1;
    const std::vector<double> latitudes = grid.latitudes();
    // Past its turning point an order falls below rounding, over a width that grows with the root of the degree.
    const double margin = (dtype == DType::f32 ? 5 : 8) * std::cbrt(top) + 4;
    double fourier = 0;
    double triangle = 0;
    double table = 0;
    for (Index m = 0; m < orders; ++m) {
      const auto degrees = static_cast<double>(spectrum.truncation() + 1 - m);
      triangle += 2 * degrees;
      for (const double latitude : latitudes) {
        if (static_cast<double>(m) > top * std::cos(latitude * std::numbers::pi / 180) + margin) continue;
        fourier += 2;
        table += degrees / 2;
      }
    }
    // Analysis also writes the zeros above the diagonal.
    const double block = is_analysis ? 2 * (top + 1) * static_cast<double>(spectrum.max_order() + 1) : triangle;
    const double all = size * static_cast<double>(series);
    rings = all * (static_cast<double>(grid.points()) + fourier);
    sums = all * (fourier + triangle) + size * table;
    coefficients = all * (triangle + block);
  }

  double total() const { return rings + sums + coefficients; }

  double rings = 0;
  double sums = 0;
  double coefficients = 0;
};

}  // namespace tesseral::bench
