#pragma once

#include <vector>

#include "base/arithmetic.hpp"
#include "math/quadrature.hpp"
#include "tesseral/grid.hpp"

namespace tesseral {

/// Pair j is the rings j and rings() - 1 - j, whichever pole the grid starts from.
std::vector<RingPair> ring_pairs(const Grid& grid);

}  // namespace tesseral
