#pragma once

#include "layout/segment_table.hpp"
#include "tesseral/group.hpp"
#include "tesseral/layout.hpp"

namespace tesseral {

/// The layout in which each rank owns the segments that it lists, which lie on the grid. Collective.
Layout gather_segments(const char* call, const Group& group, const Grid& grid, std::span<const Segment> own);

}  // namespace tesseral
