#pragma once

#include <atomic>
#include <vector>

#include "base/arithmetic.hpp"
#include "math/quadrature.hpp"
#include "tesseral/export.h"
#include "tesseral/grid.hpp"
#include "tesseral/segments.hpp"

namespace tesseral {

/// Long double, because an error in an angle grows by the degree or the order.
struct Ring {
  long double cos = 0;  ///< Of the colatitude, so negative in the south.
  long double sin = 0;
  long double weight = 0;
  long double first_longitude = 0;  ///< In degrees.
  Index length = 0;

  friend bool operator==(const Ring&, const Ring&) = default;
};

/// What a Grid holds.
struct RingTable {
  static constexpr Index unknown_degree = -2;

  GridKind kind = GridKind::custom;
  GridOptions options;
  PixelOrder order = PixelOrder::ring;
  /// If there is one, it gives the latitudes and weights, which `rings` then lacks. Many grids are only described.
  std::vector<RingPair> (*rule)(Index rings) = nullptr;
  std::vector<Ring> rings;
  std::vector<Index> offsets{0};
  Index longest_ring = 0;
  mutable std::atomic<Index> max_exact_degree = unknown_degree;
};

/// In storage order, and complete.
std::vector<Ring> rings_of(const Grid& grid);

/// A grid's rings as the Legendre sums need them: pair j is the rings j and size - 1 - j, which mirror each other.
/// A ring without a mirror image gets a blank one, which has no points.
struct PairedRings {
  explicit PairedRings(const Grid& grid);

  Index pair_length(Index pair) const { return std::max(rings[pair].length, rings[rings.size() - 1 - pair].length); }

  std::vector<Ring> rings;
  std::vector<RingPair> pairs;
  std::vector<Index> places;  ///< Of each of the grid's own rings among `rings`.
};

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

/// Whether the grid has no exact quadrature to rely on, so that exact analysis is a least-squares fit.
inline bool needs_least_squares(const Grid& grid) {
  return grid.kind() == GridKind::healpix || grid.kind() == GridKind::custom;
}

}  // namespace tesseral
