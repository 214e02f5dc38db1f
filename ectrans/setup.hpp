#pragma once

#include "arguments.hpp"
#include "resolution.hpp"

// The state that ecTrans's interface keeps between calls.

namespace tesseral::ectrans {

inline constexpr double default_radius = 6'371'229;

/// Null before SETUP_TRANS0.
const Machine* find_machine();
/// The one that KRESOL names, or the first. It becomes the current one.
Resolution& resolution_of(Arguments& arguments);
/// The same, with the current one in place of the first.
Resolution& resolution_or_current(Arguments& arguments);
Index count_resolutions();

}  // namespace tesseral::ectrans
