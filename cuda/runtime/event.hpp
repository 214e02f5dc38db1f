#pragma once

#include "runtime/runtime.hpp"

namespace tesseral::cuda {

/// An event on the current GPU.
class Event {
 public:
  explicit Event(int device);
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event();

  void record(cudaStream_t stream) const;
  void make_wait(cudaStream_t stream) const;
  /// Whether nothing before it can still run. That also holds once the GPU has failed, which the next wait reports.
  bool is_done() const noexcept;

 private:
  int device_;
  cudaEvent_t event_ = nullptr;
};

/// For a stream of the current GPU. Null while a graph captures it.
std::shared_ptr<detail::StreamMark> mark_stream(int device, Stream stream);

}  // namespace tesseral::cuda
