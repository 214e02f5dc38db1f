#pragma once

#include <vector>

#include "layout/rings.hpp"
#include "math/resampling.hpp"
#include "tesseral/dtype.hpp"
#include "tesseral/layout.hpp"
#include "tesseral/spectrum.hpp"

namespace tesseral {

/// The global transform, as every rank knows it.
struct Problem {
  /// `exact` resamples where the plain sum would not do.
  Problem(const Grid& grid, const Spectrum& spectrum, DType dtype, int components = 1, bool exact = false);

  /// The orders that hold coefficients.
  Index orders() const { return std::ssize(first_pair); }
  /// The order of the Legendre functions that an order is summed against.
  Index function_order(Index order) const { return components == 1 ? order : (order == 0 ? 1 : order - 1); }
  /// The highest degree of those functions.
  Index top_degree() const { return std::max<Index>(spectrum.truncation(), components - 1); }
  /// The rings, in storage order, on which an order is above rounding.
  Range rings_of(Index order) const {
    return Range{first_pair[order], grid.rings() - first_pair[order]}.intersect({0, grid.rings()});
  }
  /// An order's multiply-adds for one real column, with a little for handling each ring.
  Index work_of(Index order) const;

  Grid grid;
  Spectrum spectrum;
  DType dtype;
  int components;  ///< 2 for winds. Each is a field of its own in the buffers.
  Resampling resampling;
  std::vector<RingPair> pairs;
  std::vector<Index> first_pair;  ///< For each order, the first pair on which it is above rounding.
};

}  // namespace tesseral
