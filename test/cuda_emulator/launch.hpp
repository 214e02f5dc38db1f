#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>

namespace emulator {

/// Queues a kernel whose threads, numbered across the grid in each dimension, run one after another.
void launch(cudaStream_t stream, dim3 grid, dim3 block,
            std::function<void(std::int64_t, std::int64_t, std::int64_t)> thread);

}  // namespace emulator
