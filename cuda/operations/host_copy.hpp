#pragma once

#include "backend/backend.hpp"

namespace tesseral::cuda {

/// Copies between a view on the host and one on the current GPU, in either direction.
void copy_across(const ConstView& source, const View& target, Stream stream);

}  // namespace tesseral::cuda
