#pragma once

#include "layout/rings.hpp"
#include "tesseral/transform.hpp"

namespace tesseral {

/// The highest order that each pair of rings keeps under a rule. It may be above the truncation.
std::vector<Index> highest_orders_by_pair(const Grid& grid, const PairedRings& paired, Index truncation,
                                          ShortRings rule);

}  // namespace tesseral
