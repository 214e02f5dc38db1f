#pragma once

#include <vector>

#include "layout/rings.hpp"
#include "tesseral/dtype.hpp"
#include "tesseral/layout.hpp"
#include "tesseral/spectrum.hpp"

namespace tesseral {

/// The global transform, as every rank knows it.
struct Problem {
  Problem(const Grid& grid, const Spectrum& spectrum, DType dtype);

  /// The orders that hold coefficients.
  Index orders() const { return std::ssize(first_pair); }
  /// The rings, in storage order, on which an order is above rounding.
  Range rings_of(Index order) const {
    return Range{first_pair[order], grid.rings() - first_pair[order]}.intersect({0, grid.rings()});
  }
  /// An order's multiply-adds for one real column, with a little for handling each ring.
  Index work_of(Index order) const;

  Grid grid;
  Spectrum spectrum;
  DType dtype;
  std::vector<RingPair> pairs;
  std::vector<Index> first_pair;  ///< For each order, the first pair on which it is above rounding.
};

}  // namespace tesseral
