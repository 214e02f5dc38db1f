#pragma once

#include <cstdint>
#include <vector>

#include "layout/rings.hpp"

// A run of HEALPix's nested pixels, as the rings see it.

namespace tesseral {

/// The run's points, by ring and from west to east.
std::vector<Segment> nested_segments(const Grid& grid, Range pixels);
/// For each point of those segments, in their order, its place in the run.
std::vector<std::int32_t> nested_places(const Grid& grid, Range pixels);

}  // namespace tesseral
