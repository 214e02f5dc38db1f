#pragma once

#include <span>
#include <vector>

#include "cpu/legendre_tables.hpp"

// One field alone would leave a vector of fields nearly empty, so there each lane takes an order. No lane meets
// another, and so an order's bits do not depend on which others its rank has.
// The recurrence is a third of that work, so it takes double steps.

namespace tesseral::cpu {

/// The tables of a vector of orders. The lane is the last index of each array, and a lane has zeros past its own end.
struct OrderGroup {
  /// The rows of `recurrence`, `factors` and `starts`.
  enum Recurrence { slope, offset, recurrence_rows };
  enum Factor { size, to_even, factor_rows };
  /// The positions from the previous tile's `end` to its own start on a tile, with U_k = (step E_k - O_(k-1)) shrink.
  enum Start { end, step, shrink, shrink_previous, start_rows };

  /// The sums take a `strip` of positions at a time. `scratch` saves allocations between groups.
  OrderGroup(std::span<const OrderTable* const> orders, Index lanes, Index strip, std::vector<DoubleStep>& scratch);

  Index bytes() const;

  Index positions = 0;                ///< The most of any lane, rounded up to whole strips.
  Index tiles = 0;                    ///< The most of any lane.
  Index steps = 0;                    ///< The same, rounded up to an even number.
  AlignedArray<double> recurrence;    ///< [step][row]
  AlignedArray<double> factors;       ///< [step][row]
  AlignedArray<double> starts;        ///< [tile][row]
  std::vector<Range> starting_tiles;  ///< For each strip, the tiles on which some of it starts.
};

}  // namespace tesseral::cpu
