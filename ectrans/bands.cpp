#include "bands.hpp"

#include <algorithm>
#include <numeric>

#include "arguments.hpp"

namespace tesseral::ectrans {
namespace {

/// Where part `part` starts, if the first parts take what does not divide evenly.
Index share_start(Index total, Index part, Index parts) {
  return part * (total / parts) + std::min(part, total % parts);
}

Index quota_of(const Grid& grid, Index parts) { return (grid.points() + parts - 1) / parts; }

/// Each band ends with the ring that fills the quotas of all regions so far, and has one ring at least.
std::vector<Index> equal_ring_starts(const Grid& grid, const std::vector<int>& regions_before) {
  const Index bands = std::ssize(regions_before) - 1;
  std::vector<Index> starts{0};
  for (Index band = 1; band < bands; ++band) {
    const Index filled = rings_before(grid, regions_before[band] * quota_of(grid, regions_before.back()) - 1) + 1;
    starts.push_back(std::min(std::max(filled, starts.back() + 1), grid.rings() - (bands - band)));
  }
  starts.push_back(grid.rings());
  return starts;
}

}  // namespace

Index rings_before(const Grid& grid, Index point) {
  Index low = 0;
  for (Index high = grid.rings(); low < high;) {
    const Index middle = (low + high + 1) / 2;
    if (grid.ring_offset(middle) <= point) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

// From each pole, a band stops short of its quota, and the middle takes what is left. If that leaves a band without a
// ring, the rings are dealt by their number.
std::vector<Index> balanced_ring_starts(const Grid& grid, Index bands) {
  std::vector<Index> starts(bands + 1);
  starts.back() = grid.rings();
  bool leaves_one_empty = false;
  for (Index band = 1; band <= bands / 2; ++band) {
    const Index rings = rings_before(grid, band * quota_of(grid, bands) - 1);
    leaves_one_empty = leaves_one_empty || rings == starts[band - 1];
    starts[bands - band] = grid.rings() - rings;
    starts[band] = rings;
  }
  for (Index band = 0; leaves_one_empty && band < bands; ++band) starts[band] = share_start(grid.rings(), band, bands);
  return starts;
}

std::vector<Index> band_starts(const Grid& grid, const Regions& regions, bool splits_rings) {
  const Index bands = std::ssize(regions.in_band);
  if (bands > grid.rings()) stop("KDGL is ", grid.rings(), ", which is too few for ", bands, " bands of ranks");
  std::vector<int> before(bands + 1);
  std::partial_sum(regions.in_band.begin(), regions.in_band.end(), before.begin() + 1);
  std::vector<Index> starts(bands + 1);
  if (splits_rings) {
    for (Index band = 0; band <= bands; ++band) {
      starts[band] = regions.are_equal ? share_start(grid.points(), before[band], before.back())
                                       : share_start(grid.points(), band, bands);
    }
    return starts;
  }
  starts = regions.are_equal ? equal_ring_starts(grid, before) : balanced_ring_starts(grid, bands);
  for (Index& start : starts) start = grid.ring_offset(start);
  return starts;
}

}  // namespace tesseral::ectrans
