#pragma once

#include <memory>

#include "backend/transform_stages.hpp"

namespace tesseral::cuda {

/// On the current GPU, which is `device`.
std::unique_ptr<TransformStages> make_stages(const TransformPlan& plan, int device, bool allow_tf32);

}  // namespace tesseral::cuda
