#pragma once

#include <vector>

#include "tesseral/shape.hpp"

namespace tesseral {

/// A ring and its mirror image across the equator. Long double, because an error in the colatitude grows by the degree.
struct RingPair {
  long double cos = 0;  ///< Of the northern ring's colatitude.
  long double sin = 0;
  long double weight = 0;  ///< Of each ring.
};

// Each rule returns ceil(n / 2) pairs, from the pole to the equator. For odd n the last one is the equator alone.

std::vector<RingPair> gauss_rule(Index n);
std::vector<RingPair> lobatto_rule(Index n);
std::vector<RingPair> clenshaw_curtis_rule(Index n);
std::vector<RingPair> fejer_rule(Index n);

}  // namespace tesseral
