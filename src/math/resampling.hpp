#pragma once

#include <vector>

#include "tesseral/dtype.hpp"
#include "tesseral/shape.hpp"

// Exact analysis on regular grids, past what the plain sum integrates. An order's profile is continued over the poles
// to a whole circle, and interpolated to the midpoints. Nodes and midpoints together are a Clenshaw-Curtis rule of
// twice the degree, and the transposed interpolation brings the midpoints' share back to the nodes. The operator is
// real and symmetric.

namespace tesseral {

struct Resampling {
  /// None.
  Resampling() = default;
  Resampling(Index rings, Index ring_length, bool has_poles, Index truncation, DType dtype);

  /// The point of the fine rule on which a ring lies. Point i has the colatitude i pi / circle.
  Index fine_point(Index ring) const { return 2 * ring + (has_poles ? 0 : 1); }

  /// Orders below this are resampled. For the rest, the trapezoid rule is exact to rounding.
  Index orders = 0;
  bool has_poles = false;
  Index circle = 0;  ///< The nodes on a whole circle through both poles.
  /// The weight of each fine point from a pole to the equator, times 2 pi over the ring length.
  std::vector<double> weights;
};

}  // namespace tesseral
