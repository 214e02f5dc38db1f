#pragma once

#include <algorithm>

#include "backend/field_array.hpp"
#include "base/arithmetic.hpp"
#include "runtime.hpp"

#ifndef __CUDACC__
#include "cuda_emulator/launch.hpp"
#endif

// Every kernel is a function object of three indices, with no shared memory and no communication between threads.

namespace tesseral::cuda {

/// Neighbouring threads take neighbouring x.
struct Extent {
  Index x = 1;
  Index y = 1;
  Index z = 1;
};

enum class Warp {
  row,   ///< As far along x as it goes.
  tile,  ///< 8 of x by 4 of y. A transpose then uses whole 32-byte sectors on both sides.
};

template <class Kernel>
__device__ void run_thread(const Kernel& kernel, const Extent& extent, const Extent& first, const Extent& step) {
  for (Index z = first.z; z < extent.z; z += step.z) {
    for (Index y = first.y; y < extent.y; y += step.y) {
      for (Index x = first.x; x < extent.x; x += step.x) kernel(x, y, z);
    }
  }
}

inline constexpr int block_threads = 256;

/// Four blocks on a multiprocessor leave a thread 64 registers. A kernel that needs more lowers this.
template <class Kernel>
inline constexpr int resident_blocks = 4;

#ifdef __CUDACC__
template <class Kernel>
__global__ void __launch_bounds__(block_threads, resident_blocks<Kernel>)
    run_kernel(const __grid_constant__ Kernel kernel, const Extent extent) {
  run_thread(kernel, extent,
             {Index{blockIdx.x} * blockDim.x + threadIdx.x, Index{blockIdx.y} * blockDim.y + threadIdx.y, blockIdx.z},
             {Index{gridDim.x} * blockDim.x, Index{gridDim.y} * blockDim.y, gridDim.z});
}
#endif

/// Calls `kernel(x, y, z)` for each index of the extent.
template <class Kernel>
void launch(Stream stream, const Extent& extent, Warp warp, const Kernel& kernel) {
  if (extent.x == 0 || extent.y == 0 || extent.z == 0) return;
  const Index widest = warp == Warp::tile ? 8 : block_threads / std::min<Index>(extent.y, 4);
  unsigned width = 1;
  while (width < std::min(extent.x, widest)) width *= 2;
  const dim3 block(width, block_threads / width);
  const auto blocks = [](Index size, Index threads) {
    return static_cast<unsigned>(std::min<Index>(ceil_div(size, threads), 65535));
  };
  const dim3 grid(blocks(extent.x, block.x), blocks(extent.y, block.y), blocks(extent.z, 1));
#ifdef __CUDACC__
  run_kernel<<<grid, block, 0, native(stream)>>>(kernel, extent);
#else
  emulator::launch(native(stream), grid, block, [=](Index x, Index y, Index z) {
    run_thread(kernel, extent, {x, y, z}, {Index{grid.x} * block.x, Index{grid.y} * block.y, grid.z});
  });
#endif
  check(cudaGetLastError(), "a kernel launch");
}

/// A complex number of the library's own buffers, which are aligned for one wide load.
template <class T>
struct alignas(2 * sizeof(T)) Pair {
  __device__ Pair operator*(const Pair& other) const {
    return {re * other.re - im * other.im, re * other.im + im * other.re};
  }
  __device__ Pair conjugate() const { return {re, -im}; }
  T re;
  T im;
};

/// The last of `count` items whose key is at most `wanted`. The keys ascend, and the first is at most `wanted`.
template <class Item, class Key>
__device__ const Item& last_at_most(const Item* items, int count, Index wanted, const Key& key) {
  while (count > 1) {
    const int half = count / 2;
    const bool upper = key(items[half]) <= wanted;
    items += upper ? half : 0;
    count = upper ? count - half : half;
  }
  return *items;
}

/// Calls `launch_it` with std::true_type for the direction to the coefficients, and otherwise std::false_type.
template <class Launch>
void with_direction(Direction direction, const Launch& launch_it) {
  if (direction == Direction::to_coefficients) return launch_it(std::true_type());
  launch_it(std::false_type());
}

}  // namespace tesseral::cuda
