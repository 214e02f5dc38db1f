#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>

// The host bodies of cuda/kernel/instructions.cuh. They end the process on a fault that a GPU could hide.
//
// Blocks run one after another. A block's threads are fibers, and each warp runs as far as it can before the next one
// starts. A launch without shared memory runs each thread alone to its end, and its threads cannot meet.

namespace emulator {

struct Launch {
  dim3 blocks = 1;
  int threads = 1;
  int shared_bytes = 0;
  int most_threads = 1024;              ///< The kernel's launch bounds.
  int allowed_shared_bytes = 48 << 10;  ///< The kernel's attribute.
  const char* mangled_name = "";
};

/// Queues a kernel. A launch that a GPU would refuse becomes the thread's last error.
void launch(cudaStream_t stream, const Launch& shape, std::function<void()> thread);

struct Position {
  int thread = 0;
  int threads = 0;
  uint3 block{};
};
extern Position position;

inline int thread_index() { return position.thread; }
inline int thread_count() { return position.threads; }
inline uint3 block_index() { return position.block; }

enum class Access { load, store, look_up, unread, shared };

void sync_block(int site);
void access_global(const void* data, int bytes, int alignment, Access access, int site);
void* access_shared(int offset, int bytes, int alignment, bool writes, int site);
void start_copy(int offset, const void* from, int bytes, bool reads, int site);
void finish_copies();

struct HalfOperands {
  float* d;
  std::uint32_t a[4];
  std::uint32_t b[2];
};
struct DoubleOperands {
  double* d;
  double a[2];
  double b;
};

void from_lane_xor(const void* value, void* result, int bytes, int mask, int site);
void load_matrices(std::uint32_t* matrices, int row, bool transposes, int site);
void multiply_add(const HalfOperands& operands, int site);
void multiply_add(const DoubleOperands& operands, int site);
std::uint32_t to_half(float value);
/// Of the low 16 bits.
float from_half(std::uint32_t bits);

}  // namespace emulator
