#pragma once

#include <vector>

#include "math/quadrature.hpp"
#include "tesseral/dtype.hpp"

namespace tesseral {

/// By how many e-foldings a harmonic on a ring lies below its usual size. It is 0 from the turning point to the
/// equator.
double polar_decay(Index degree, Index order, double cos, double sin);

/// Says where a harmonic is below rounding. Poleward of sin theta = m / l it decays faster than exponentially.
class PolarCutoff {
 public:
  PolarCutoff(const std::vector<RingPair>& pairs, DType dtype);

  /// The first pair, counted from the pole, on which some degree up to `degree` of this order matters.
  /// The answer is looked for at or below `known`, which is the answer for a lower degree or the number of pairs.
  Index first_pair(Index degree, Index order, Index known) const;

 private:
  struct Ring {
    double cos;
    double sin;
  };

  std::vector<Ring> rings_;
  double decay_limit_;
};

}  // namespace tesseral
