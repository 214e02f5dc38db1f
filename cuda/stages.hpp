#pragma once

#include <memory>

#include "backend/transform_stages.hpp"

namespace tesseral::cuda {

/// The methods for reduced grids and for winds. Those of release 0.1 are the ones that have run on a real GPU.
enum class Kernels { current, release_0_1 };

/// On the current GPU, which is `device`.
std::unique_ptr<TransformStages> make_stages(const TransformPlan& plan, int device, bool allow_tf32);

}  // namespace tesseral::cuda
