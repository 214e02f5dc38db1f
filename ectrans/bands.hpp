#pragma once

#include <vector>

#include "tesseral/segments.hpp"

// Where ecTrans cuts a grid from north to south.

namespace tesseral::ectrans {

/// How the ranks share the grid: in bands of latitude, each of which is cut into regions from west to east.
struct Regions {
  std::vector<int> in_band;
  bool are_equal = false;  ///< Whether they are Leopardi's, and not KPRGPNS bands of KPRGPEW.
};

/// The first point of each band, and last the number of all points. Unless `splits_rings`, bands hold whole rings.
std::vector<Index> band_starts(const Grid& grid, const Regions& regions, bool splits_rings);

/// The first ring of each of `bands` bands with about equally many points, and last the number of all rings.
std::vector<Index> balanced_ring_starts(const Grid& grid, Index bands);

/// How many rings lie wholly before a point.
Index rings_before(const Grid& grid, Index point);

}  // namespace tesseral::ectrans
