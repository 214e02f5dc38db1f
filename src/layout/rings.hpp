#pragma once

#include <vector>

#include "base/arithmetic.hpp"
#include "math/quadrature.hpp"
#include "tesseral/export.h"
#include "tesseral/grid.hpp"
#include "tesseral/segments.hpp"

namespace tesseral {

/// Pair j is the rings j and rings() - 1 - j, whichever pole the grid starts from.
std::vector<RingPair> ring_pairs(const Grid& grid);

/// The Legendre sums number the pairs from the equator instead, so that those on which a function is above rounding
/// are the first few. That number is a pair's position.
TESSERAL_ANYWHERE constexpr Index pair_at(Index position, Index pairs) { return pairs - 1 - position; }

/// The ring of a point that is numbered in storage order.
inline Index ring_of(const Grid& grid, Index point) {
  return first_false({0, grid.rings()}, [&](Index ring) { return grid.ring_offset(ring + 1) <= point; });
}

/// A run of points in storage order, ring by ring.
inline std::vector<Segment> segments_of(const Grid& grid, Range points) {
  std::vector<Segment> segments;
  for (Index ring = ring_of(grid, points.begin); !points.empty(); ++ring) {
    const Range part = points.intersect({0, grid.ring_offset(ring + 1)});
    segments.push_back({ring, part.begin - grid.ring_offset(ring), part.size()});
    points.begin = part.end;
  }
  return segments;
}

/// Whether the latitudes are equally spaced.
inline bool is_regular(const Grid& grid) {
  return grid.kind() == GridKind::equiangular || grid.kind() == GridKind::cell_centered;
}

}  // namespace tesseral
