#pragma once

#include <memory>

#include "backend/transform_stages.hpp"
#include "cpu/kernels.hpp"

namespace tesseral::cpu {

BufferPolicy buffer_policy();
std::unique_ptr<TransformStages> make_stages(const TransformPlan& plan, const Kernels& kernels);

}  // namespace tesseral::cpu
