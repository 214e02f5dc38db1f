#pragma once

#include <cuda_runtime_api.h>

#include <vector>

#include "backend/backend.hpp"

namespace tesseral::cuda {

/// Throws unless `status` is success.
void check(cudaError_t status, const char* call);

inline cudaStream_t native(Stream stream) { return static_cast<cudaStream_t>(stream); }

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
  if (previous != device) cudaSetDevice(previous);
}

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
