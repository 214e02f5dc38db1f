#pragma once

#include "tesseral/dtype.hpp"
#include "tesseral/shape.hpp"

// What the calling thread's core can do at best, measured.

namespace tesseral::cli {

/// Multiply-adds a second, in registers, on the widest vectors.
double multiply_add_rate(DType dtype);
/// Bytes read plus bytes written a second, by copying an array of this size.
double copy_bandwidth(Index bytes);

}  // namespace tesseral::cli
