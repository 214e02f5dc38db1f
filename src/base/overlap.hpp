#pragma once

#include "tesseral/view.hpp"

namespace tesseral {

// Both answers are exact, except that strides so entangled that a million steps do not settle them count as
// overlapping. The views must have passed check_view().

bool may_overlap(const ConstView& a, const ConstView& b);
bool may_repeat_elements(const ConstView& view);

}  // namespace tesseral
