#pragma once

#include <cmath>
#include <complex>
#include <numbers>

#include "tesseral/shape.hpp"

namespace tesseral {

/// exp(-2 pi i numerator / denominator), exact at the quarter turns.
inline std::complex<long double> clockwise_turn(long double numerator, long double denominator) {
  const long double quarters = 4 * std::fmod(numerator, denominator) / denominator;
  const long double whole = std::round(quarters);
  const long double angle = (quarters - whole) * std::numbers::pi_v<long double> / 2;
  const long double c = std::cos(angle);
  const long double s = std::sin(angle);
  switch (static_cast<int>(whole) & 3) {
    case 0:
      return {c, -s};
    case 1:
      return {-s, -c};
    case 2:
      return {-c, s};
    default:
      return {s, c};
  }
}

/// exp(-i m phi) for a ring that starts `degrees` east.
inline std::complex<long double> longitude_shift(Index order, double degrees) {
  return clockwise_turn(static_cast<long double>(order) * std::fmod(degrees, 360.0), 360);
}

}  // namespace tesseral
