#pragma once

#include "tesseral/transform.hpp"

// What the stand-in for ecTrans needs beyond the public API. It is not installed, and may change.

namespace tesseral::detail {

/// For each ring, with more digits than the sine of a latitude in degrees has.
TESSERAL_API std::vector<double> sines_of_latitudes(const Grid& grid);

/// The regions in each band of latitude, from the first ring on, in Leopardi's partition into equal areas.
TESSERAL_API std::vector<int> equal_region_bands(int ranks);

/// Divides a band, which is `count` points in storage order from point `first` on, into equal regions from west to
/// east.
TESSERAL_API std::vector<std::vector<Segment>> divide_band(const Grid& grid, Index first, Index count, int regions);

/// The highest order that each ring keeps under a rule.
TESSERAL_API std::vector<Index> highest_orders(const Grid& grid, const Spectrum& spectrum, ShortRings rule);

/// The coefficients of u cos(latitude) and v cos(latitude), cut at the truncation, from vorticity and divergence.
/// All arrays are complex [..., coefficients] on the host, in a packed `layout` of `spectrum`. It needs no other rank.
TESSERAL_API void cosine_winds(const Spectrum& spectrum, const Layout& layout, double radius,
                               const ConstView& vorticity, const ConstView& divergence, const View& u, const View& v);

}  // namespace tesseral::detail
