#pragma once

// The instructions by which kernels reach memory or other threads. nvcc gets the PTX, and a host compiler gets the
// emulator's body. `site` tells the emulator which lanes run one instruction together, and costs a GPU nothing.
//
// In the layouts, lane 4 g + t is thread t of group g. They are those of the PTX manual's section on mma.

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#include <cuda_fp16.h>
#define TESSERAL_DEVICE __device__ __forceinline__
#define TESSERAL_PRAGMA(text) _Pragma(#text)
#define TESSERAL_UNROLL(...) TESSERAL_PRAGMA(unroll __VA_ARGS__)
#else
#include "cuda_emulator/block.hpp"
#define TESSERAL_DEVICE inline
#define TESSERAL_UNROLL(...)
#endif

#define TESSERAL_SITE [[maybe_unused]] int site = __builtin_LINE()

namespace tesseral::cuda {

inline constexpr int warp_lanes = 32;

/// Numbers that one instruction moves.
template <class T, int Size = 16 / sizeof(T)>
struct alignas(Size * sizeof(T)) Pack {
  static constexpr int size = Size;

  TESSERAL_DEVICE T& operator[](int i) { return at[i]; }
  TESSERAL_DEVICE const T& operator[](int i) const { return at[i]; }

  T at[Size];
};

template <class To, class From>
TESSERAL_DEVICE To same_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(static_cast<void*>(&to), &from, sizeof(To));
  return to;
}

template <class Word, class Value>
struct WordsOf {
  Word at[sizeof(Value) / sizeof(Word)];
};

#ifdef __CUDACC__
// The indices are read anew each time. Otherwise the compiler keeps all that follows from them, and runs out of
// registers.
TESSERAL_DEVICE int thread_index() {
  int thread;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
  __builtin_assume(thread >= 0 && thread < 1024);
  return thread;
}
TESSERAL_DEVICE int thread_count() { return static_cast<int>(blockDim.x); }
TESSERAL_DEVICE uint3 block_index() {
  unsigned x;
  asm volatile("mov.u32 %0, %%ctaid.x;" : "=r"(x));
  return {x, blockIdx.y, blockIdx.z};
}
TESSERAL_DEVICE char* shared_memory() {
  extern __shared__ __align__(128) char memory[];
  return memory;
}
TESSERAL_DEVICE unsigned shared_address(int offset) {
  return static_cast<unsigned>(__cvta_generic_to_shared(shared_memory())) + offset;
}
#else
using emulator::block_index;
using emulator::thread_count;
using emulator::thread_index;
#endif

/// All threads of the block must reach the same call.
TESSERAL_DEVICE void sync_block(TESSERAL_SITE) {
#ifdef __CUDACC__
  __syncthreads();
#else
  emulator::sync_block(site);
#endif
}

/// Keeps the compiler from running the code on both sides side by side, which could take too many registers. The whole
/// warp must reach it.
TESSERAL_DEVICE void separate() {
#ifdef __CUDACC__
  __syncwarp();
#endif
}

/// From global memory.
template <class Value>
TESSERAL_DEVICE Value load(const Value* from, TESSERAL_SITE) {
#ifndef __CUDACC__
  emulator::access_global(from, sizeof(Value), alignof(Value), emulator::Access::load, site);
#endif
  return *from;
}

template <class Value>
TESSERAL_DEVICE void store(Value* to, const Value& value, TESSERAL_SITE) {
#ifndef __CUDACC__
  emulator::access_global(to, sizeof(Value), alignof(Value), emulator::Access::store, site);
#endif
  *to = value;
}

/// From a small table that many blocks read, and that the kernel does not write.
template <class Value>
TESSERAL_DEVICE Value look_up(const Value* from, TESSERAL_SITE) {
#ifdef __CUDACC__
  using Word = std::conditional_t<alignof(Value) >= 16, int4, std::conditional_t<alignof(Value) == 8, int2, int>>;
  static_assert(alignof(Value) >= 4);
  WordsOf<Word, Value> words;
  TESSERAL_UNROLL()
  for (unsigned i = 0; i < sizeof(Value) / sizeof(Word); ++i)
    words.at[i] = __ldg(reinterpret_cast<const Word*>(from) + i);
  return same_bits<Value>(words);
#else
  emulator::access_global(from, sizeof(Value), alignof(Value), emulator::Access::look_up, site);
  return *from;
#endif
}

/// A place in shared memory is its offset in bytes.
template <class Value>
TESSERAL_DEVICE Value load_shared(int offset, TESSERAL_SITE) {
#ifdef __CUDACC__
  return *reinterpret_cast<const Value*>(shared_memory() + offset);
#else
  return *static_cast<const Value*>(emulator::access_shared(offset, sizeof(Value), alignof(Value), false, site));
#endif
}

template <class Value>
TESSERAL_DEVICE void store_shared(int offset, const Value& value, TESSERAL_SITE) {
#ifdef __CUDACC__
  *reinterpret_cast<Value*>(shared_memory() + offset) = value;
#else
  *static_cast<Value*>(emulator::access_shared(offset, sizeof(Value), alignof(Value), true, site)) = value;
#endif
}

/// Starts a copy of 4, 8 or 16 bytes to shared memory. Unless `reads`, it writes zeros.
template <int Bytes>
TESSERAL_DEVICE void start_copy(int offset, const void* from, bool reads, TESSERAL_SITE) {
  static_assert(Bytes == 4 || Bytes == 8 || Bytes == 16);
#ifdef __CUDACC__
  const auto source = __cvta_generic_to_global(from);
  // Only copies of 16 bytes can bypass the first-level cache.
  if constexpr (Bytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(offset)), "l"(source),
                 "r"(reads ? 16 : 0));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(shared_address(offset)), "l"(source), "n"(Bytes),
                 "r"(reads ? Bytes : 0));
  }
#else
  emulator::start_copy(offset, from, Bytes, reads, site);
#endif
}

/// Waits for the copies that this thread has started. Other threads see them after the next barrier.
TESSERAL_DEVICE void finish_copies() {
#ifdef __CUDACC__
  asm volatile("cp.async.wait_all;" ::: "memory");
#else
  emulator::finish_copies();
#endif
}

/// The value of the lane whose number differs in the bits of `mask`. This and the next three need the whole warp.
template <class Value>
TESSERAL_DEVICE Value from_lane_xor(const Value& value, int mask, TESSERAL_SITE) {
#ifdef __CUDACC__
  auto words = same_bits<WordsOf<unsigned, Value>>(value);
  TESSERAL_UNROLL()
  for (unsigned& word : words.at) word = __shfl_xor_sync(~0U, word, mask);
  return same_bits<Value>(words);
#else
  Value result;
  emulator::from_lane_xor(&value, &result, sizeof(Value), mask, site);
  return result;
#endif
}

/// Four 8 x 8 matrices of halves from shared memory. Lane i names row i % 8 of matrix i / 8. A lane gets columns 2 t
/// and 2 t + 1 of row g of each matrix, or of its transpose.
template <bool Transposes>
TESSERAL_DEVICE void load_matrices(std::uint32_t (&matrices)[4], int row, TESSERAL_SITE) {
#ifdef __CUDACC__
  if constexpr (Transposes) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(matrices[0]), "=r"(matrices[1]), "=r"(matrices[2]), "=r"(matrices[3])
                 : "r"(shared_address(row)));
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(matrices[0]), "=r"(matrices[1]), "=r"(matrices[2]), "=r"(matrices[3])
                 : "r"(shared_address(row)));
  }
#else
  emulator::load_matrices(matrices, row, Transposes, site);
#endif
}

/// d (16 x 8, float) += a (16 x 16, half) b (16 x 8, half). The sum is cut toward zero.
///
/// d[i] is row g + 8 (i / 2), column 2 t + i % 2. a[i] is row g + 8 (i % 2), and two columns from 2 t + 8 (i / 2). b0
/// and b1 are column g, and two rows from 2 t and from 2 t + 8.
TESSERAL_DEVICE void multiply_add(float (&d)[4], const std::uint32_t (&a)[4], std::uint32_t b0, std::uint32_t b1,
                                  TESSERAL_SITE) {
#ifdef __CUDACC__
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#else
  emulator::multiply_add({d, {a[0], a[1], a[2], a[3]}, {b0, b1}}, site);
#endif
}

/// d (16 x 8) += a (16 x 4) b (4 x 8). d is as above. a0 and a1 are column t of rows g and g + 8, and b is row t of
/// column g.
TESSERAL_DEVICE void multiply_add(double (&d)[4], double a0, double a1, double b, TESSERAL_SITE) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
      : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
      : "d"(a0), "d"(a1), "d"(b));
#elif defined(__CUDACC__)
  TESSERAL_UNROLL()
  for (int i = 0; i < 4; i += 2) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+d"(d[i]), "+d"(d[i + 1])
        : "d"(i == 0 ? a0 : a1), "d"(b));
  }
#else
  emulator::multiply_add(emulator::DoubleOperands{d, {a0, a1}, b}, site);
#endif
}

/// The larger of two unsigned numbers, for the low and the high 16 bits apart.
TESSERAL_DEVICE unsigned larger_shorts(unsigned a, unsigned b) {
#ifdef __CUDACC__
  return __vmaxu2(a, b);
#else
  return std::max(a & 0xffffU, b & 0xffffU) | std::max(a & 0xffff0000U, b & 0xffff0000U);
#endif
}

/// Two halves in one register, the first in the low bits, each rounded to the nearest.
TESSERAL_DEVICE std::uint32_t to_halves(float first, float second) {
#ifdef __CUDACC__
  return same_bits<std::uint32_t>(__floats2half2_rn(first, second));
#else
  return emulator::to_half(first) | emulator::to_half(second) << 16U;
#endif
}

TESSERAL_DEVICE Pack<float, 2> from_halves(std::uint32_t halves) {
#ifdef __CUDACC__
  return same_bits<Pack<float, 2>>(__half22float2(same_bits<__half2>(halves)));
#else
  return {{emulator::from_half(halves), emulator::from_half(halves >> 16U)}};
#endif
}

}  // namespace tesseral::cuda
