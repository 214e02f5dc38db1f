#include "nccl/nccl_stream.hpp"

#include <thread>

#include "base/fail.hpp"
#include "base/waiting.hpp"
#include "nccl/nccl_transport.hpp"

namespace tesseral::cuda {

NcclStream::NcclStream(int device) : device_(device) {
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
}

NcclStream::~NcclStream() {
  release_on(device_, [this] { cudaStreamDestroy(stream_); });
}

void NcclStream::join(const std::shared_ptr<NcclTransport>& transport) {
  std::erase_if(transports_, [](const auto& earlier) { return earlier.expired(); });
  transports_.push_back(transport);
}

template <class Visit>
void NcclStream::for_each_transport(const Visit& visit) const {
  for (const std::weak_ptr<NcclTransport>& transport : transports_) {
    if (const std::shared_ptr<NcclTransport> alive = transport.lock()) visit(alive);
  }
}

void NcclStream::watch(Stream stream) {
  Waiting waiting;
  while (true) {
    const cudaError_t status = cudaStreamQuery(native(stream));
    const bool is_running = status == cudaErrorNotReady;
    if (!is_running) check(status, "cudaStreamQuery");
    for_each_transport([&](const auto& transport) { transport->check_progress(is_running ? waiting.seconds() : 0); });
    if (!is_running) return;
    if (waiting.is_interrupted()) {
      for_each_transport([](const auto& transport) {
        if (transport->may_be_busy()) transport->interrupt();
      });
      fail(Status::communication, "the wait for the GPU was interrupted");
    }
    for_each_transport([](const auto& transport) { transport->keep_host_moving(); });
    std::this_thread::yield();
  }
}

void NcclStream::abandon_busy(Status status, const std::string& cause) {
  // All are found first, since one abort lets the kernels behind it run.
  std::vector<std::shared_ptr<NcclTransport>> busy;
  for_each_transport([&](const auto& transport) {
    if (transport->may_be_busy()) busy.push_back(transport);
  });
  for (const std::shared_ptr<NcclTransport>& transport : busy) transport->abandon(status, cause);
}

}  // namespace tesseral::cuda
