#include "machine.hpp"

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

namespace emulator {
namespace {

// A protection key opens all device memory in one instruction. It is negative on a processor that has none.
int protection_key() {
  static const int key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
  return key;
}

void protect_device_memory(bool open) {
  if (std::exchange(machine().memory_is_open, open) == open) return;
  if (protection_key() >= 0) {
    pkey_set(protection_key(), open ? 0 : PKEY_DISABLE_ACCESS);
    return;
  }
  for (const auto& [first, allocation] : machine().allocations) {
    if (!allocation.pinned) mprotect(allocation.mapping, allocation.mapped, open ? PROT_READ | PROT_WRITE : PROT_NONE);
  }
}

}  // namespace

// Never destroyed, since the library's objects may be at exit.
Machine& machine() {
  static Machine& state = *new Machine();
  return state;
}

ThreadState& this_thread() {
  thread_local ThreadState state;
  return state;
}

void note_host_wait() {
  require(machine().captures == 0, "the host does not wait for a GPU, or query it, during a capture");
  ++machine().counts.host_waits;
}

void require(bool holds, const char* contract) {
  if (holds) return;
  std::fprintf(stderr, "CUDA emulator: broken contract: %s\n", contract);
  std::abort();
}

Counts take_counts() { return std::exchange(machine().counts, {}); }
void set_memory_limit(std::size_t bytes) { machine().memory_limit = bytes; }
unsigned contexts() { return machine().contexts; }
void forget_contexts() {
  machine().contexts = 0;
  this_thread().device = 0;
}
void swap_matrix_lanes(bool swaps) { machine().swaps_matrix_lanes = swaps; }
void break_next_setup() { machine().break_setup = true; }
void break_next_exchange() { machine().break_exchange = true; }

int setting(const char* variable, int otherwise) {
  const char* given = std::getenv(variable);
  return given != nullptr ? static_cast<int>(std::strtol(given, nullptr, 10)) : otherwise;
}

int shared_memory_limit() { return setting("TESSERAL_EMULATED_SHARED_KB", 227) << 10; }

std::size_t device_bytes() {
  std::size_t total = 0;
  for (const auto& [first, allocation] : machine().allocations) total += allocation.pinned ? 0 : allocation.bytes;
  return total;
}

const Allocation* find_allocation(const void* data, std::size_t bytes) {
  const auto* first = static_cast<const std::byte*>(data);
  auto found = machine().allocations.upper_bound(first);
  if (found == machine().allocations.begin()) return nullptr;
  --found;
  return first + bytes <= found->first + found->second.bytes ? &found->second : nullptr;
}

bool is_on_device(const void* data, std::size_t bytes) {
  const Allocation* allocation = find_allocation(data, bytes);
  return allocation != nullptr && !allocation->pinned && allocation->device == this_thread().device;
}

Queue queue_of(cudaStream_t stream) {
  Machine& state = machine();
  if (stream == nullptr) {
    Queue& queue = state.default_streams[this_thread().device];
    if (!queue) queue = std::make_shared<CUstream_st>(CUstream_st{.device = this_thread().device, .queue = {}});
    return queue;
  }
  require(state.streams.contains(stream), "a stream is used only while it exists");
  require(stream->device == this_thread().device, "work goes to a stream of the current device");
  return state.streams[stream];
}

void enqueue_waiting(const Queue& queue, std::function<bool()> step) {
  if (queue->capture) return queue->capture->steps.push_back(std::move(step));
  queue->queue.push_back(std::move(step));
  ++queue->queued;
}

void enqueue(cudaStream_t stream, std::function<void()> work) {
  ++machine().counts.launches;
  enqueue_waiting(queue_of(stream), [work = std::move(work)] {
    open_device_memory();
    work();
    return true;
  });
}

void hide_from_host(void* mapping, std::size_t bytes) {
  const int key = protection_key();
  const int status =
      key >= 0 ? pkey_mprotect(mapping, bytes, PROT_READ | PROT_WRITE, key) : mprotect(mapping, bytes, PROT_NONE);
  require(status == 0, "device memory can be protected");
}

void open_device_memory() { protect_device_memory(true); }

bool run_until(const Queue& queue, std::int64_t count) {
  ++machine().running_streams;
  for (; queue->completed < count && queue->queue.front()(); ++queue->completed) queue->queue.pop_front();
  if (--machine().running_streams == 0) protect_device_memory(false);
  return queue->completed >= count;
}

}  // namespace emulator
