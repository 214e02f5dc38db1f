// The CUDA runtime's calls that the back end and its tests use.

#include <sys/mman.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <thread>
#include <utility>

#include "machine.hpp"

using namespace emulator;

struct CUevent_st {  // NOLINT(readability-identifier-naming): the name is CUDA's.
  int device = 0;
  Queue queue;  ///< Empty until it is recorded.
  std::int64_t position = 0;
  std::weak_ptr<CUgraph_st> capture{};  ///< If it was recorded in one.
};

namespace {

constexpr std::size_t page = 4096;
constexpr std::size_t huge_page = std::size_t{2} << 20U;

cudaError_t report(cudaError_t status) { return this_thread().last_error = status; }

int device_count() { return setting("TESSERAL_EMULATED_GPUS", 8); }

void drain(const Queue& queue) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(100);
  while (!run_until(queue, queue->queued)) {
    require(std::chrono::steady_clock::now() < deadline,
            "the host never blocks on a stream that waits for a lost rank");
    std::this_thread::yield();
  }
}

// Usable memory that starts on a multiple of `unit`, with a guard page after it. Null if there is none.
void* map_guarded(std::size_t bytes, std::size_t unit) {
  const std::size_t reserved = bytes + unit;
  void* const start = mmap(nullptr, reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  void* mapping = start;
  std::size_t left = reserved;
  std::align(unit, bytes + page, mapping, left);
  if (left < reserved) munmap(start, reserved - left);
  if (left > bytes + page) munmap(static_cast<std::byte*>(mapping) + bytes + page, left - bytes - page);
  return mprotect(mapping, bytes, PROT_READ | PROT_WRITE) == 0 ? mapping : nullptr;
}

cudaError_t allocate(void** data, std::size_t bytes, bool pinned) {
  Machine& state = machine();
  ++state.counts.allocations;
  if (state.captures > 0) return report(cudaErrorStreamCaptureUnsupported);
  state.contexts |= 1U << this_thread().device;
  if (!pinned && (bytes > state.memory_limit || device_bytes() > state.memory_limit - bytes))
    return report(cudaErrorMemoryAllocation);
  // It ends as near to the guard page as the alignment of 256 bytes allows.
  const std::size_t padded = (bytes + 255) / 256 * 256;
  // Opening and closing device memory takes time for each page, so all but small allocations get huge ones.
  const std::size_t unit = !pinned && padded > 16 * page ? huge_page : page;
  const std::size_t mapped = (padded + unit - 1) / unit * unit;
  void* mapping = map_guarded(mapped, unit);
  if (mapping == nullptr) return report(cudaErrorMemoryAllocation);
  madvise(mapping, mapped, MADV_HUGEPAGE);
  std::memset(mapping, 0xff, mapped);
  if (!pinned) hide_from_host(mapping, mapped);
  std::byte* first = static_cast<std::byte*>(mapping) + mapped - padded;
  state.allocations[first] = {static_cast<std::byte*>(mapping), mapped, bytes, this_thread().device, pinned};
  *data = first;
  return cudaSuccess;
}

// Freeing waits for the whole device.
cudaError_t release(void* data, bool pinned) {
  Machine& state = machine();
  note_host_wait();
  const auto found = state.allocations.find(static_cast<std::byte*>(data));
  require(found != state.allocations.end() && found->second.pinned == pinned,
          "memory is freed once, by the call that matches its allocation");
  for (const auto& [device, queue] : state.default_streams) drain(queue);
  for (const auto& [handle, queue] : state.streams) drain(queue);
  const Allocation& freed = found->second;
  // Its addresses are not given out again while a replay could use them.
  if (state.graphs > 0) {
    require(mmap(freed.mapping, freed.mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED,
            "device memory can be protected");
  } else {
    munmap(freed.mapping, freed.mapped + page);
  }
  state.allocations.erase(found);
  return cudaSuccess;
}

int context_state(int device, unsigned* flags, int* active) {
  *flags = 0;
  *active = static_cast<int>(machine().contexts >> device & 1U);
  return 0;
}

}  // namespace

extern "C" {

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorMemoryAllocation ? "out of memory" : "an error of the emulated runtime";
}
cudaError_t cudaGetLastError() { return std::exchange(this_thread().last_error, cudaSuccess); }

cudaError_t cudaGetDeviceCount(int* count) {
  if (device_count() <= 0) return report(device_count() < 0 ? cudaErrorInsufficientDriver : cudaErrorNoDevice);
  *count = device_count();
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = this_thread().device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= device_count()) return report(cudaErrorInvalidDevice);
  this_thread().device = device;
  machine().contexts |= 1U << device;
  return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** function, unsigned /*version*/,
                                             unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* /*result*/) {
  require(std::strcmp(symbol, "cuDevicePrimaryCtxGetState") == 0, "only one function of the driver is emulated");
  *function = reinterpret_cast<void*>(context_state);
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr, int device) {
  if (device < 0 || device >= device_count()) return report(cudaErrorInvalidDevice);
  require(attr == cudaDevAttrComputeCapabilityMajor || attr == cudaDevAttrMaxSharedMemoryPerBlockOptin,
          "only two attributes are emulated");
  *value =
      attr == cudaDevAttrComputeCapabilityMajor ? setting("TESSERAL_EMULATED_CAPABILITY", 9) : shared_memory_limit();
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *total = size_t{80} << 30U;
  *free = *total - device_bytes();
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int device) {
  *prop = {};
  prop->uuid.bytes[7] = static_cast<char>(device);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** data, size_t size) { return allocate(data, size, false); }
cudaError_t cudaMallocHost(void** data, size_t size) { return allocate(data, size, true); }
cudaError_t cudaFree(void* data) { return release(data, false); }
cudaError_t cudaFreeHost(void* data) { return release(data, true); }

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* data) {
  const Allocation* allocation = find_allocation(data, 1);
  *attributes = {};
  attributes->type = allocation == nullptr ? cudaMemoryTypeUnregistered
                                           : (allocation->pinned ? cudaMemoryTypeHost : cudaMemoryTypeDevice);
  attributes->device = allocation == nullptr ? cudaInvalidDeviceId : allocation->device;
  return cudaSuccess;
}

// Even a copy of pageable memory is put off, which the manual allows a program no way to rule out.
cudaError_t cudaMemcpy2DAsync(void* target, size_t target_pitch, const void* source, size_t source_pitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  if (width > target_pitch || width > source_pitch) return report(cudaErrorInvalidPitchValue);
  const bool to_device = is_on_device(target, (height - 1) * target_pitch + width);
  const bool from_device = is_on_device(source, (height - 1) * source_pitch + width);
  require(to_device || from_device, "a copy stays within its device allocation");
  require(kind == cudaMemcpyDefault ||
              kind == (from_device ? (to_device ? cudaMemcpyDeviceToDevice : cudaMemcpyDeviceToHost)
                                   : cudaMemcpyHostToDevice),
          "a copy's kind matches its pointers");
  machine().counts.host_copies += to_device && from_device ? 0 : 1;
  enqueue(stream, [=] {
    for (size_t row = 0; row < height; ++row)
      std::memcpy(static_cast<char*>(target) + row * target_pitch,
                  static_cast<const char*>(source) + row * source_pitch, width);
  });
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* target, const void* source, size_t count, cudaMemcpyKind kind, cudaStream_t stream) {
  return cudaMemcpy2DAsync(target, count, source, count, count, 1, kind, stream);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  require(flags == cudaStreamNonBlocking, "only streams that ignore the default stream are emulated");
  ++machine().counts.allocations;
  const Queue queue = std::make_shared<CUstream_st>(CUstream_st{.device = this_thread().device, .queue = {}});
  machine().streams[*stream = queue.get()] = queue;
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  drain(queue_of(stream));
  machine().streams.erase(stream);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  note_host_wait();
  drain(queue_of(stream));
  return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  note_host_wait();
  const Queue queue = queue_of(stream);
  return run_until(queue, queue->queued) ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  ++machine().counts.allocations;
  *event = new CUevent_st{this_thread().device, {}, 0};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const Queue queue = queue_of(stream);
  if (queue->device != event->device) return report(cudaErrorInvalidResourceHandle);
  event->queue = queue;
  event->position = queue->queued;
  event->capture = queue->capture;
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const Queue queue = queue_of(stream);
  if (const auto capture = event->capture.lock(); capture && capture->is_being_captured) {
    queue->capture = capture;
    return cudaSuccess;
  }
  if (queue->capture && event->queue) return report(cudaErrorStreamCaptureIsolation);
  // The wait is for the record as it stands now, whatever happens to the event later.
  if (event->queue) enqueue_waiting(queue, [record = *event] { return run_until(record.queue, record.position); });
  return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  note_host_wait();
  return !event->queue || run_until(event->queue, event->position) ? cudaSuccess : cudaErrorNotReady;
}

}  // extern "C"
