#include "runtime/runtime.hpp"

#include "base/fail.hpp"

namespace tesseral::cuda {
namespace {

int current_device() {
  int device = 0;
  check(cudaGetDevice(&device), "cudaGetDevice");
  return device;
}

void check_allocation(cudaError_t status, Index bytes, const char* kind, const char* call) {
  if (status != cudaErrorMemoryAllocation) return check(status, call);
  cudaGetLastError();
  fail(Status::out_of_memory, "cannot allocate ", bytes, " bytes of ", kind, " memory for cuda:", current_device());
}

/// cuDevicePrimaryCtxGetState, or null. Linking the driver would make it a need of every process.
using ContextState = int (*)(int device, unsigned* flags, int* active);
ContextState find_context_state() {
  void* found = nullptr;
#if CUDART_VERSION >= 12050
  cudaGetDriverEntryPointByVersion("cuDevicePrimaryCtxGetState", &found, 12000, cudaEnableDefault, nullptr);
#else
  cudaGetDriverEntryPoint("cuDevicePrimaryCtxGetState", &found, cudaEnableDefault);
#endif
  if (found == nullptr) cudaGetLastError();
  return reinterpret_cast<ContextState>(found);
}

}  // namespace

void restore_device(int device) noexcept {
  static const ContextState context_state = find_context_state();
  unsigned flags = 0;
  int active = 1;
  if (context_state != nullptr && context_state(device, &flags, &active) == 0 && active == 0) return;
  if (cudaSetDevice(device) != cudaSuccess) cudaGetLastError();
}

bool is_capturing(Stream stream) {
  // The default stream cannot be captured, and asking it during another's capture is an error.
  if (stream == nullptr) return false;
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(native(stream), &status), "cudaStreamIsCapturing");
  return status != cudaStreamCaptureStatusNone;
}

void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  // A failure also stays behind as the thread's last error, where the next launch's check would find it.
  cudaGetLastError();
  fail(status == cudaErrorMemoryAllocation ? Status::out_of_memory : Status::device_failure, call,
       " failed: ", cudaGetErrorString(status));
}

DeviceScope::DeviceScope(int device) : previous_(current_device()), changed_(previous_ != device) {
  if (changed_) check(cudaSetDevice(device), "cudaSetDevice");
}

DeviceScope::~DeviceScope() {
  if (changed_) restore_device(previous_);
}

int shared_memory_limit() {
  int bytes = 0;
  check(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, current_device()),
        "cudaDeviceGetAttribute");
  return bytes;
}

Memory allocate_device(Index bytes) {
  void* data = nullptr;
  check_allocation(cudaMalloc(&data, std::max<Index>(bytes, 1)), bytes, "device", "cudaMalloc");
  return {static_cast<std::byte*>(data),
          [device = current_device()](std::byte* owned) { release_on(device, [owned] { cudaFree(owned); }); }};
}

Memory allocate_pinned(Index bytes) {
  void* data = nullptr;
  check_allocation(cudaMallocHost(&data, std::max<Index>(bytes, 1)), bytes, "pinned host", "cudaMallocHost");
  return {static_cast<std::byte*>(data),
          [device = current_device()](std::byte* owned) { release_on(device, [owned] { cudaFreeHost(owned); }); }};
}

Memory upload_bytes(const void* host, Index bytes) {
  Memory memory = allocate_device(bytes);
  if (bytes == 0) return memory;
  // Even cudaMemcpy may return before pageable data has arrived, and a non-blocking stream would not wait for it.
  check(cudaMemcpyAsync(memory.get(), host, bytes, cudaMemcpyHostToDevice, nullptr), "cudaMemcpyAsync");
  check(cudaStreamSynchronize(nullptr), "cudaStreamSynchronize");
  return memory;
}

}  // namespace tesseral::cuda
