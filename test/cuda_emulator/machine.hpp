#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "controls.hpp"

struct CUgraph_st {  // NOLINT(readability-identifier-naming): the name is CUDA's.
  /// The steps of all streams that joined the capture, in the order of their calls.
  std::vector<std::function<bool()>> steps;
  bool is_being_captured = true;
};

struct CUstream_st {  // NOLINT(readability-identifier-naming): the name is CUDA's.
  int device = 0;
  /// Each returns whether it is done, and is called again if not.
  std::deque<std::function<bool()>> queue;
  std::int64_t queued = 0;
  std::int64_t completed = 0;
  std::shared_ptr<CUgraph_st> capture{};
};

namespace emulator {

using Queue = std::shared_ptr<CUstream_st>;

struct Allocation {
  std::byte* mapping = nullptr;
  std::size_t mapped = 0;
  std::size_t bytes = 0;
  int device = 0;
  bool pinned = false;
};

/// What CUDA keeps for each thread.
struct ThreadState {
  int device = 0;
  cudaError_t last_error = cudaSuccess;
};

ThreadState& this_thread();

/// The state of all emulated GPUs of this process. Only `contexts` is thread-safe.
struct Machine {
  std::atomic<unsigned> contexts = 0;
  int captures = 0;  ///< In progress.
  int graphs = 0;
  bool break_setup = false;
  bool break_exchange = false;
  bool swaps_matrix_lanes = false;
  bool memory_is_open = false;
  int running_streams = 0;
  std::size_t memory_limit = SIZE_MAX;
  Counts counts;
  std::map<const std::byte*, Allocation> allocations;
  std::map<int, Queue> default_streams;
  std::map<cudaStream_t, Queue> streams;
};

Machine& machine();

/// A broken contract that the real library would not report. It ends the test.
void require(bool holds, const char* contract);

/// The number in an environment variable.
int setting(const char* variable, int otherwise);
int shared_memory_limit();

/// Counts a synchronization or a query, which a capture forbids.
void note_host_wait();

/// The allocation that holds all of these bytes, or null.
const Allocation* find_allocation(const void* data, std::size_t bytes);
/// Whether they are device memory of the current GPU.
bool is_on_device(const void* data, std::size_t bytes);

/// A stream, or the default one, of the current GPU.
Queue queue_of(cudaStream_t stream);
/// While the stream is captured, the step goes into its graph.
void enqueue_waiting(const Queue& queue, std::function<bool()> step);
void enqueue(cudaStream_t stream, std::function<void()> work);
/// Makes new pages device memory.
void hide_from_host(void* mapping, std::size_t bytes);
/// For a step of a stream. The memory closes again when control returns to the host.
void open_device_memory();
/// Runs the queue until `count` of its steps are complete. Returns false if it has to wait for another rank.
bool run_until(const Queue& queue, std::int64_t count);

}  // namespace emulator
