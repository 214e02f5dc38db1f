#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/runtime.hpp"
#include "tesseral/error.hpp"

namespace tesseral::cuda {

class NcclTransport;

/// The stream on which a group and all its parts exchange, so that the caller's can go on computing. They share one,
/// because the kernels of two communicators can deadlock unless all ranks run them in one order.
class NcclStream {
 public:
  /// On the current GPU.
  explicit NcclStream(int device);
  NcclStream(const NcclStream&) = delete;
  NcclStream& operator=(const NcclStream&) = delete;
  ~NcclStream();

  int device() const { return device_; }
  cudaStream_t stream() const { return stream_; }
  void join(const std::shared_ptr<NcclTransport>& transport);

  /// Returns when the caller's stream is idle. It polls, since a stream that waits for a lost rank never is.
  void watch(Stream stream);
  /// Abandons every transport that may have a kernel on the GPU.
  void abandon_busy(Status status, const std::string& cause);

 private:
  template <class Visit>
  void for_each_transport(const Visit& visit) const;

  int device_;
  cudaStream_t stream_ = nullptr;
  std::vector<std::weak_ptr<NcclTransport>> transports_;  ///< Weak, since any thread may destroy one.
};

}  // namespace tesseral::cuda
