#pragma once

#include <span>
#include <vector>

#include "math/quadrature.hpp"

namespace tesseral {

/// The three-term recurrence of one order, rescaled to one multiply-add a degree.
///
/// With i = l - m and x = cos theta, the orthonormal function is scale[i] Q_i, where Q_0 is the sectoral value and
/// Q_(i+1) = step[i] x Q_i - Q_(i-1). Both spans have the same size.
void legendre_recurrence(Index order, std::span<double> step, std::span<double> scale);

/// mantissa x 2^exponent. sin^m theta underflows a double while higher degrees of that order still matter.
struct ScaledValue {
  double mantissa = 0;
  int exponent = 0;
};

/// The sectoral functions |Y_mm| on each ring pair, where the recurrences start.
class SectoralValues {
 public:
  SectoralValues(const std::vector<RingPair>& pairs, Index max_order);

  ScaledValue operator()(Index order, Index pair) const {
    const ScaledValue& fine = powers_[order % stride * pairs_ + pair];
    const ScaledValue& coarse = powers_[(stride + order / stride) * pairs_ + pair];
    return {norms_[order] * fine.mantissa * coarse.mantissa, fine.exponent + coarse.exponent};
  }

 private:
  // sin^m is the product of two tabulated powers, so it has the same few roundings at any order.
  static constexpr Index stride = 64;

  Index pairs_;
  std::vector<double> norms_;
  std::vector<ScaledValue> powers_;
};

}  // namespace tesseral
