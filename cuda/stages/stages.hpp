#pragma once

#include <memory>

#include "backend/transform_stages.hpp"

// The rings and the Legendre sums each have two methods: a fused kernel of our own, and cuFFT or cuBLAS between copies.
// The libraries take rings that are too long for a block, and float64 sums above this truncation, where the products
// outweigh the copies. TESSERAL_CUDA_METHOD overrides the rule, so that both can be timed.

namespace tesseral::cuda {

inline constexpr Index highest_fused_float64_truncation = 1000;

/// On the current GPU, which is `device`.
std::unique_ptr<TransformStages> make_stages(const TransformPlan& plan, int device);

BufferPolicy buffer_policy();

}  // namespace tesseral::cuda
