#pragma once

#include <vector>

#include "backend/transform_stages.hpp"

namespace tesseral {

/// An operation and its adjoint share a scaling. These index the result of make_scalings().
enum ScalingIndex : int { analysis_scaling = 0, synthesis_scaling = 1 };

std::vector<Scaling> make_scalings(const Problem& problem);

}  // namespace tesseral
