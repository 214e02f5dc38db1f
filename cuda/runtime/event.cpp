#include "runtime/event.hpp"

namespace tesseral::cuda {
namespace {

class EventMark final : public detail::StreamMark {
 public:
  EventMark(int device, Stream stream) : device_(device), event_(device) { event_.record(native(stream)); }

  bool is_passed() const override { return event_.is_done(); }
  void precede(Stream stream) const override {
    const DeviceScope scope(device_);
    if (!is_capturing(stream)) event_.make_wait(native(stream));
  }

 private:
  int device_;
  Event event_;
};

}  // namespace

Event::Event(int device) : device_(device) {
  check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "cudaEventCreateWithFlags");
}

Event::~Event() {
  release_on(device_, [this] { cudaEventDestroy(event_); });
}

void Event::record(cudaStream_t stream) const { check(cudaEventRecord(event_, stream), "cudaEventRecord"); }
void Event::make_wait(cudaStream_t stream) const {
  check(cudaStreamWaitEvent(stream, event_, 0), "cudaStreamWaitEvent");
}

bool Event::is_done() const noexcept {
  const cudaError_t status = cudaEventQuery(event_);
  if (status != cudaSuccess && status != cudaErrorNotReady) cudaGetLastError();
  return status != cudaErrorNotReady;
}

std::shared_ptr<detail::StreamMark> mark_stream(int device, Stream stream) {
  return is_capturing(stream) ? nullptr : std::make_shared<EventMark>(device, stream);
}

}  // namespace tesseral::cuda
