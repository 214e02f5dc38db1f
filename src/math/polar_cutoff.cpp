#include "math/polar_cutoff.hpp"

#include <algorithm>
#include <cmath>

#include "tesseral/detail/dispatch.hpp"

namespace tesseral {

// The limits are e-foldings below a harmonic's usual size: 4e-8 and 8e-17. The decaying wave's amplitude takes off a
// further factor of several.
PolarCutoff::PolarCutoff(const std::vector<RingPair>& pairs, DType dtype) : decay_limit_(by_precision(dtype, 17, 37)) {
  rings_.reserve(pairs.size());
  for (const RingPair& pair : pairs) rings_.push_back({static_cast<double>(pair.cos), static_cast<double>(pair.sin)});
}

double polar_decay(Index degree, Index order, double cos, double sin) {
  const auto m = static_cast<double>(order);
  const double l = static_cast<double>(degree) + 0.5;
  if (l * sin >= m) return 0;
  if (sin == 0 || order > degree) return HUGE_VAL;
  // The WKB exponent: the integral of sqrt(m^2 / sin^2 - l^2) from this ring to the turning point.
  const double root = std::sqrt(m * m - l * l * sin * sin);
  const double width = std::sqrt(l * l - m * m);
  return m * std::log((m * cos + root) / (sin * width)) - l * std::log((l * cos + root) / width);
}

Index PolarCutoff::first_pair(Index degree, Index order, Index known) const {
  const auto is_negligible = [&](const Ring& ring) {
    return polar_decay(degree, order, ring.cos, ring.sin) > decay_limit_;
  };
  // The answer is usually just below `known`, so the bracket grows from there.
  Index low = known;
  for (Index step = 1; low > 0 && !is_negligible(rings_[low - 1]); step *= 2) {
    known = low - 1;
    low = std::max<Index>(0, low - step);
  }
  return std::partition_point(rings_.begin() + low, rings_.begin() + known, is_negligible) - rings_.begin();
}

}  // namespace tesseral
