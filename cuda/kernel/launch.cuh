#pragma once

#include <algorithm>
#include <bit>
#include <typeinfo>

#include "backend/field_array.hpp"
#include "base/arithmetic.hpp"
#include "kernel/instructions.cuh"
#include "runtime/runtime.hpp"

// A kernel is a function object, which travels in its launch's parameters.

namespace tesseral::cuda {

struct Blocks {
  dim3 count;
  int threads = 0;
  int shared_bytes = 0;
};

#ifdef __CUDACC__
template <class Kernel>
__global__ void __launch_bounds__(Kernel::most_threads, Kernel::resident_blocks)
    run_kernel(const __grid_constant__ Kernel kernel) {
  kernel();
}
#endif

/// Calls `kernel()` on each thread. Its `most_threads` and `resident_blocks` bound a thread's registers.
template <class Kernel>
void launch(Stream stream, const Blocks& blocks, const Kernel& kernel) {
  static_assert(sizeof(Kernel) <= 4096, "CUDA 12.0 takes no more parameters");
  if (blocks.count.x == 0 || blocks.count.y == 0 || blocks.count.z == 0) return;
  constexpr int unasked_bytes = 48 << 10;
  // Always the device's limit, so that two threads cannot lower it for each other.
  const int allowed = blocks.shared_bytes > unasked_bytes ? shared_memory_limit() : unasked_bytes;
#ifdef __CUDACC__
  if (allowed > unasked_bytes)
    check(cudaFuncSetAttribute(run_kernel<Kernel>, cudaFuncAttributeMaxDynamicSharedMemorySize, allowed),
          "cudaFuncSetAttribute");
  run_kernel<<<blocks.count, blocks.threads, blocks.shared_bytes, native(stream)>>>(kernel);
#else
  emulator::launch(
      native(stream),
      {blocks.count, blocks.threads, blocks.shared_bytes, Kernel::most_threads, allowed, typeid(Kernel).name()},
      kernel);
#endif
  check(cudaGetLastError(), "a kernel launch");
}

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

template <class Body>
struct EachIndex {
  static constexpr int most_threads = 256;
  static constexpr int resident_blocks = 4;

  TESSERAL_DEVICE void operator()() const {
    const int width = 1 << width_bits;
    const int height = most_threads >> width_bits;
    const Index x = Index{block_index().x} * width + (thread_index() & (width - 1));
    if (x >= extent.x) return;
    for (Index z = block_index().z; z < extent.z; z += blocks.z) {
      for (Index y = Index{block_index().y} * height + (thread_index() >> width_bits); y < extent.y;
           y += Index{blocks.y} * height)
        body(x, y, z);
    }
  }

  Body body;
  Extent extent;
  dim3 blocks;
  int width_bits;
};

/// The exponent of the first power of two from `count` on.
inline int bits_for(Index count) { return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count - 1))); }

/// Calls `body(x, y, z)` for each index of the extent, on threads that do not meet.
template <class Body>
void for_each_index(Stream stream, const Extent& extent, Warp warp, const Body& body) {
  if (extent.x == 0 || extent.y == 0 || extent.z == 0) return;
  constexpr int threads = EachIndex<Body>::most_threads;
  const int bits = bits_for(std::min(extent.x, warp == Warp::tile ? 8 : threads / std::min<Index>(extent.y, 4)));
  const auto at_most_16_bits = [](Index count) { return static_cast<unsigned>(std::min<Index>(count, 65535)); };
  const dim3 blocks(static_cast<unsigned>(ceil_div(extent.x, 1 << bits)),
                    at_most_16_bits(ceil_div(extent.y, threads >> bits)), at_most_16_bits(extent.z));
  launch(stream, {blocks, threads}, EachIndex<Body>{body, extent, blocks, bits});
}

/// Divides a number below 2^21 by one whose inverse is given, in a few instructions.
TESSERAL_DEVICE int quotient(int number, float inverse) {
  return static_cast<int>((static_cast<float>(number) + 0.5F) * inverse);
}

template <class T>
bool is_aligned(const void* data) {
  return reinterpret_cast<std::uintptr_t>(data) % alignof(T) == 0;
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

/// The last of a table's `count` items whose key is at most `wanted`. The keys ascend, and the first is at most that.
template <class Item, class Key>
TESSERAL_DEVICE Item last_at_most(const Item* items, int count, Index wanted, const Key& key) {
  while (count > 1) {
    const int half = count / 2;
    const bool upper = key(look_up(items + half)) <= wanted;
    items += upper ? half : 0;
    count = upper ? count - half : half;
  }
  return look_up(items);
}

/// Calls `launch_it` with std::true_type for the direction to the coefficients, and otherwise std::false_type.
template <class Launch>
void with_direction(Direction direction, const Launch& launch_it) {
  if (direction == Direction::to_coefficients) return launch_it(std::true_type());
  launch_it(std::false_type());
}

}  // namespace tesseral::cuda
