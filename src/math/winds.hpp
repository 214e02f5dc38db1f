#pragma once

#include <cmath>
#include <vector>

#include "tesseral/export.h"
#include "tesseral/shape.hpp"

// Winds of order m need dP_lm / dtheta and m P_lm / sin theta. Both are sums of the functions of order |m - 1|, so the
// scalar Legendre sums serve, nothing is divided by sin theta, and the poles are ordinary rings.
//
// With r_l the sum of a component against P_(l, |m - 1|), its sums against those two are
//
//     K_l = rise r_(l-1) + carry K_(l-2),    d_l = direct r_l - cross K_(l-1),
//
// and on the unit sphere, minus the vorticity is d[u] - i K[v] and minus the divergence is -d[v] - i K[u].

namespace tesseral {

struct WindStep {
  double rise = 0;
  double carry = 0;
  double direct = 0;
  double cross = 0;
};

/// Appends the steps of the degrees from `order` to `truncation`.
inline void append_wind_steps(Index order, Index truncation, std::vector<WindStep>& steps) {
  const auto m = static_cast<double>(order);
  if (steps.empty()) steps.reserve(truncation - order + 1);
  for (Index degree = order; degree <= truncation; ++degree) {
    const auto l = static_cast<double>(degree);
    if (order == 0) {
      steps.push_back({.direct = -std::sqrt(l * (l + 1))});
      continue;
    }
    const double lower = std::sqrt((l + m - 1) * (l + m) / (4 * l * l - 1));
    const double upper = degree < order + 2 ? 0 : std::sqrt((l - m) * (l - m - 1) / ((2 * l - 1) * (2 * l - 3)));
    steps.push_back({m / lower, upper / lower, l * std::sqrt((l + 1 - m) / (l + m)),
                     std::sqrt((l - m) * (2 * l + 1) / ((l + m) * (2 * l - 1)))});
  }
}

/// Two complex numbers: of u and v, or of the vorticity and the divergence. A Number is a Real, or a vector of them.
template <class Number, class Real = Number>
struct WindPairOf {
  using WindPair = WindPairOf;

  Number first_re{};
  Number first_im{};
  Number second_re{};
  Number second_im{};

  TESSERAL_ANYWHERE WindPair operator+(const WindPair& other) const {
    return {first_re + other.first_re, first_im + other.first_im, second_re + other.second_re,
            second_im + other.second_im};
  }
  TESSERAL_ANYWHERE WindPair times(double first, double second) const {
    const auto a = static_cast<Real>(first);
    const auto b = static_cast<Real>(second);
    return {a * first_re, a * first_im, b * second_re, b * second_im};
  }
  TESSERAL_ANYWHERE WindPair operator*(double factor) const { return times(factor, factor); }
  /// -i times the two, swapped. Its transpose is its negative.
  TESSERAL_ANYWHERE WindPair turned() const { return {second_im, -second_re, first_im, -first_re}; }
};

using WindPair = WindPairOf<double>;

/// Order 0 needs no recurrence, and is its own transpose. Imaginary parts are ignored.
TESSERAL_ANYWHERE inline WindPair zonal_wind(const WindStep& step, const WindPair& given) {
  return {step.direct * given.first_re, 0, -step.direct * given.second_re, 0};
}

/// One order's pass over the degrees, for one pair of fields.
template <class Number, class Real = Number>
struct WindRecurrenceOf {
  using WindPair = WindPairOf<Number, Real>;

  /// Degrees ascend from m, and `edge` starts as r_(m-1). Takes r_l.
  TESSERAL_ANYWHERE WindPair to_coefficient(const WindStep& step, const WindPair& sum) {
    const WindPair across = edge * step.rise + far * step.carry;
    const WindPair along = sum * step.direct + near * -step.cross;
    far = near;
    near = across;
    edge = sum;
    return along.times(1, -1) + across.turned();
  }

  /// The transpose. Degrees descend to m, and `edge` ends as r_(m-1). Returns r_l.
  TESSERAL_ANYWHERE WindPair to_sum(const WindStep& step, const WindPair& coefficient) {
    const WindPair along = coefficient.times(1, -1);
    const WindPair across = near + coefficient.turned() * -1;
    const WindPair sum = along * step.direct + edge;
    edge = across * step.rise;
    near = far + along * -step.cross;
    far = across * step.carry;
    return sum;
  }

  WindPair edge;
  WindPair near;
  WindPair far;
};

using WindRecurrence = WindRecurrenceOf<double>;

}  // namespace tesseral
