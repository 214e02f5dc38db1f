#include "math/resampling.hpp"

#include <cmath>
#include <numbers>

#include "math/quadrature.hpp"
#include "tesseral/detail/dispatch.hpp"

namespace tesseral {

Resampling::Resampling(Index rings, Index ring_length, bool has_poles, Index truncation, DType dtype)
    : has_poles(has_poles), circle(has_poles ? 2 * rings - 2 : 2 * rings) {
  // A harmonic of high order vanishes around the poles, where |sin theta| has its kinks. What it has at the circle's
  // Nyquist frequency is below exp(-m^2 / 2l). Winds take functions of one order less.
  const double decay = by_precision(dtype, 19, 39);
  orders = static_cast<Index>(std::sqrt(2 * static_cast<double>(truncation + 1) * decay)) + 3;
  for (const RingPair& pair : clenshaw_curtis_rule(circle + 1))
    weights.push_back(
        static_cast<double>(2 * std::numbers::pi_v<long double> * pair.weight / static_cast<long double>(ring_length)));
}

}  // namespace tesseral
