#pragma once

#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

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

/// The clockwise turns by whole fractions of one denominator. Each is the product of two tabulated ones, since a
/// reduced grid needs millions.
class RootsOfUnity {
 public:
  explicit RootsOfUnity(Index denominator) : denominator_(denominator) {
    const auto turn = [&](Index k) {
      return clockwise_turn(static_cast<long double>(k), static_cast<long double>(denominator));
    };
    for (Index k = 0; k < stride && k < denominator; ++k) fine_.push_back(turn(k));
    for (Index k = 0; k < denominator; k += stride) coarse_.push_back(turn(k));
  }

  /// For a numerator that is not negative.
  std::complex<long double> operator()(Index numerator) const {
    const Index k = numerator % denominator_;
    return fine_[k % stride] * coarse_[k / stride];
  }

 private:
  static constexpr Index stride = 32;

  Index denominator_;
  std::vector<std::complex<long double>> fine_;
  std::vector<std::complex<long double>> coarse_;
};

/// exp(-i m phi) for each order, on a ring that starts `degrees` east. Most are products of two others.
inline std::vector<std::complex<long double>> longitude_shifts(Index orders, long double degrees) {
  constexpr Index stride = 32;
  std::vector<std::complex<long double>> shifts(orders);
  for (Index m = 0; m < orders; ++m) {
    shifts[m] = m < stride || m % stride == 0
                    ? clockwise_turn(static_cast<long double>(m) * std::fmod(degrees, 360.0L), 360)
                    : shifts[m - m % stride] * shifts[m % stride];
  }
  return shifts;
}

}  // namespace tesseral
