#pragma once

#include <vector>

#include "tesseral/grid.hpp"

namespace tesseral {

/// `count` neighbouring points of one ring, from its point `first` on. Rings and points count from 0.
/// A rank's array holds the points of its segments one after another, in the order of its list.
struct Segment {
  Index ring = 0;   ///< The ring, in the grid's order.
  Index first = 0;  ///< Its first point on that ring.
  Index count = 0;  ///< The number of points.

  friend bool operator==(const Segment&, const Segment&) = default;
};

/// The most segments that the ranks of a transform may list together.
inline constexpr Index max_segments = Index{1} << 24;

/// Each rank's segments in Leopardi's partition into equal areas, as ecTrans makes it: ranks own equally many points,
/// to within one, and a ring may be split between two bands. Not collective.
TESSERAL_API std::vector<std::vector<Segment>> equal_regions(const Grid& grid, int ranks);

}  // namespace tesseral
