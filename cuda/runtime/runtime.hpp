#pragma once

#include <cuda_runtime_api.h>

#include <vector>

#include "backend/backend.hpp"

namespace tesseral::cuda {

/// Throws unless `status` is success.
void check(cudaError_t status, const char* call);

inline cudaStream_t native(Stream stream) { return static_cast<cudaStream_t>(stream); }

/// Whether a graph is recording the work of a stream of the current GPU.
bool is_capturing(Stream stream);

/// Makes the host program's GPU current again, unless the process has never used it. CUDA reports GPU 0 to a thread
/// that has chosen none, and setting that would give every rank a context there.
void restore_device(int device) noexcept;

/// Makes a GPU current for a scope, and then restores the host program's.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  int previous_ = 0;
  bool changed_ = false;
};

/// Runs a destructor's `release` on a GPU. By then the runtime may have shut down, so failures are dropped.
template <class Release>
void release_on(int device, const Release& release) noexcept {
  int previous = 0;
  if (cudaGetDevice(&previous) != cudaSuccess || (previous != device && cudaSetDevice(device) != cudaSuccess)) return;
  release();
  if (previous != device) restore_device(previous);
}

/// The most shared memory of a block, on the current GPU.
int shared_memory_limit();

/// On the current GPU.
Memory allocate_device(Index bytes);
Memory allocate_pinned(Index bytes);
/// Returns when the copy is complete.
Memory upload_bytes(const void* host, Index bytes);

/// A table on the current GPU that kernels only read.
template <class T>
class DeviceTable {
 public:
  DeviceTable() = default;
  explicit DeviceTable(const std::vector<T>& values)
      : bytes_(static_cast<Index>(values.size() * sizeof(T))), memory_(upload_bytes(values.data(), bytes_)) {}

  const T* data() const { return reinterpret_cast<const T*>(memory_.get()); }
  Index bytes() const { return bytes_; }
  /// For a table that the device finishes.
  std::byte* for_setup() { return memory_.get(); }

 private:
  Index bytes_ = 0;
  Memory memory_;
};

}  // namespace tesseral::cuda
