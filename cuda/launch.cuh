#pragma once

#include <algorithm>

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

#ifdef __CUDACC__
template <class Kernel>
__global__ void __launch_bounds__(block_threads, 4)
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
  const Index widest = warp == Warp::tile ? 8 : (extent.y == 1 ? block_threads : 64);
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
  T re;
  T im;
};

/// Maps a row-major number over some dimensions to an offset.
struct Indexer {
  Indexer() = default;
  /// Over all but the last `trailing` dimensions of a view.
  Indexer(const ConstView& view, int trailing) {
    for (int dim = view.ndim() - 1 - trailing; dim >= 0; --dim) add_slower(view.shape()[dim], view.strides()[dim]);
  }

  void add_slower(Index extent, Index stride) {
    if (extent == 1) return;
    if (used > 0 && stride == strides[used - 1] * extents[used - 1]) {
      extents[used - 1] *= extent;
    } else {
      extents[used] = extent;
      strides[used++] = stride;
    }
  }

  // The usual case of one dimension takes no division.
  __device__ Index operator()(Index number) const {
    Index offset = 0;
    for (int dim = 0; dim + 1 < used; ++dim) {
      offset += number % extents[dim] * strides[dim];
      number /= extents[dim];
    }
    return used == 0 ? 0 : offset + number * strides[used - 1];
  }

  Index extents[Shape::max_size] = {};
  Index strides[Shape::max_size] = {};
  int used = 0;
};

/// Some fields of the caller's block, as kernels address them.
template <class T>
struct BlockArray {
  explicit BlockArray(const BlockFields& block)
      : data(static_cast<T*>(const_cast<void*>(block.view.data()))),
        fields(block.view, 2),
        first_field(block.fields.begin),
        row_stride(block.view.strides()[-2]),
        column_stride(block.view.strides()[-1]) {}

  __device__ T& operator()(Index field, Index row, Index column) const {
    return data[fields(first_field + field) + row * row_stride + column * column_stride];
  }

  T* data;
  Indexer fields;
  Index first_field;
  Index row_stride;
  Index column_stride;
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
  direction == Direction::to_coefficients ? launch_it(std::true_type()) : launch_it(std::false_type());
}

}  // namespace tesseral::cuda
