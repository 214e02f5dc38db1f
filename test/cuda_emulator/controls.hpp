#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

// The emulator runs the CUDA back end's sources on the host, against NVIDIA's real headers.
//
// - Device memory starts as NaN, ends at a guard page, and is only readable while a stream runs.
// - A stream is a queue that runs as late as it may: when something waits for it.
// - A capture records a stream's work, and a replay queues it again. Freed memory stays unreadable while a graph lives.
// - Kernels run on the thread blocks of block.hpp.
// - cuFFT runs on FFTW, cuBLAS on CBLAS and NCCL on MPI, each checking its documented preconditions.
//
// It says nothing of speed, of a GPU's rounding, or of a contract that its author misread.
// TESSERAL_EMULATED_GPUS sets the number of devices, 8 by default. At -1 there is no driver.
// TESSERAL_EMULATED_CAPABILITY sets their major compute capability, 9 by default.
// TESSERAL_EMULATED_SHARED_KB sets a block's most shared memory, by default an H100's 227.
// TESSERAL_EMULATED_NCCL sets NCCL's version code, by default that of its header.

namespace emulator {

/// What decides a call's speed on a GPU.
struct Counts {
  std::int64_t allocations = 0;  ///< Memory, plans, handles, streams and events.
  std::int64_t host_waits = 0;   ///< Synchronizations and queries.
  std::int64_t host_copies = 0;
  std::int64_t launches = 0;  ///< Kernels and library calls. An NCCL group is one.
  std::int64_t nccl_groups = 0;
  std::int64_t nccl_collectives = 0;
  std::int64_t nccl_communicators = 0;
  std::int64_t tf32_products = 0;
  std::int64_t kernel_threads = 0;
  std::int64_t fft_plans = 0;
  std::int64_t fft_points = 0;
  double multiply_adds = 0;  ///< In GEMMs.
};

/// One launch's accesses through instructions.cuh. Global memory counts in sectors of 32 bytes.
struct KernelCounts {
  std::string name;
  /// A sector counts once for each block that loads it, as with a first-level cache, and once in all if it is looked
  /// up.
  std::int64_t loaded_bytes = 0;
  std::int64_t stored_bytes = 0;  ///< A sector counts for each instruction of a warp that stores to it.
  std::int64_t shared_wavefronts = 0;
  std::int64_t bank_conflicts = 0;  ///< The wavefronts beyond the fewest possible.
  double multiply_adds = 0;         ///< On tensor cores.
};

/// The kernels that run during `work`, which must wait for them. Counting is slow, so with `wanted`, the kernels whose
/// names lack that text do not run at all.
std::vector<KernelCounts> count_kernels(const std::function<void()>& work, const std::string& wanted = "");
/// Makes the products of halves wrong, as a misread layout would.
void swap_matrix_lanes(bool swaps);

/// Returns the counts so far, and starts them again.
Counts take_counts();
/// Bytes of device memory in use.
std::size_t device_bytes();
void set_memory_limit(std::size_t bytes);
/// The devices on which the process has a context, as bits.
unsigned contexts();
/// Makes it seem that the process has chosen no device yet.
void forget_contexts();
/// Makes the set-up of the next NCCL communicator fail.
void break_next_setup();
/// The NCCL communicators that have not ended.
int open_communicators();
/// The communicators so far that were aborted after sends that their kernels had finished. A network may hold those.
int communicators_that_dropped_sends();
/// Makes the next NCCL group fail after it has been accepted.
void break_next_exchange();

}  // namespace emulator
